"""Every feature described, from the registry."""

from cemt.features import FAMILIES, GROUPS
from cemt.levels import LEVELS


def describe_features() -> None:
    """Print each family with its groups and needs, and each of its features."""
    for level in LEVELS:
        for family in (own for own in FAMILIES if own.level == level):
            groups = ", ".join(name for name, holds in GROUPS.items() if name != "all" and holds(family))
            print(
                f"{level} features in {groups}"
                + (f"; they need {', '.join(sorted(family.needs))}" if family.needs else "")
            )
            print(
                *(f"  {name:<25} {description}" for name, description in family.descriptions.items()),
                "",
                sep="\n",
            )


def features_page() -> str:
    """The manual's page of features, in Markdown."""
    lines = [
        "# Features",
        "",
        "`cemt features --markdown` writes this page. `*` stands for each of the system's names.",
        "[Training](training.md#features-and-resources) explains the groups and the resources.",
    ]
    for level in LEVELS:
        lines += ["", f"## {level.capitalize()} features", "", "| Feature | Meaning | Side | Base | Needs |"]
        lines.append("| --- " * 5 + "|")
        for own in (family for family in FAMILIES if family.level == level):
            base = "scores" if GROUPS["base"](own) else "dependent" if own.base_dependent else "independent"
            tags = f"{own.side} | {base} | {', '.join(sorted(own.needs))}"
            for name, meaning in own.descriptions.items():
                lines.append("| `{}` | {} | {} |".format(name, meaning.replace("|", r"\|"), tags))
    return "\n".join(lines) + "\n"
