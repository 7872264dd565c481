"""Descriptions of all registered features, for the terminal and for the manual."""

from cemt.features import FAMILIES, GROUPS
from cemt.levels import LEVELS


def describe_features() -> None:
    """Print each family with its groups and needs, and each of its features."""
    for level in LEVELS.values():
        for family in (family for family in FAMILIES if family.level == level.name):
            groups = ", ".join(
                name for name, includes in GROUPS.items() if name != "all" and includes(family)
            )
            needs = f"; they need {', '.join(sorted(family.needs))}" if family.needs else ""
            print(f"{level.noun} features in {groups}{needs}")
            for name, description in family.descriptions.items():
                print(f"  {name:<25} {description}")
            print()


def features_page() -> str:
    """Return the manual's page of features, in Markdown."""
    lines = [
        "# Features",
        "",
        "`cemt features --markdown` writes this page.",
        "`*` stands for the name of each of the system's scores, or of each of your own numbers for words.",
        "[Training](training.md#features-and-resources) explains the groups and the resources.",
    ]
    for level in LEVELS.values():
        lines += ["", f"## {level.noun.capitalize()} features", ""]
        lines += ["| Feature | Meaning | Side | Base | Needs |", "| --- " * 5 + "|"]
        for family in (family for family in FAMILIES if family.level == level.name):
            dependence = "dependent" if family.base_dependent else "independent"
            base = "scores" if GROUPS["base"](family) else dependence
            tags = f"{family.side} | {base} | {', '.join(sorted(family.needs))}"
            for name, meaning in family.descriptions.items():
                lines.append("| `{}` | {} | {} |".format(name, meaning.replace("|", r"\|"), tags))
    return "\n".join(lines) + "\n"
