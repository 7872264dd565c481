"""Whether a run's files have the labels that it needs, and what to do if not."""

from cemt.corpus import Label
from cemt.corpus.judgements import offered_labels
from cemt.errors import InputError
from cemt.labels import can_judge, needed_by
from cemt.training.config import Config

# What the label is called, its key, and its column's role.
_HOW_TO_LABEL = {
    Label.REFERENCE: ("references. Give", "references", "reference"),
    Label.HTER: ("post-edits. Give them as", "references", "reference"),
    Label.RATING: ("scores. Give", "scores", "rating"),
    Label.TAGS: ("word tags. Give", "tags", "tags"),
}
_INSTEAD = {"sentence": (Label.RATING, "human"), "word": (Label.TAGS, "tags")}


def lack_of_labels(level: str, measure: str, split: str, offered: Label) -> str:
    """The message for a split that has no label for a measure. `offered` are the labels that there are."""
    (what, key, role), (other, instead) = _HOW_TO_LABEL[needed_by(measure)], _INSTEAD[level]
    remedy = f"{what} data.{split}.{key}, or name a table's column with data.columns.{role}"
    if other in offered and measure != instead:
        remedy += f", or set correctness/{level}={instead}"
    return f"correctness/{level}={measure} needs {remedy}."


def check_labels(config: Config) -> None:
    """Refuse, from the files' first lines, a run in which no level can have labels."""
    if config.data.name != "files" or config.study:
        return
    problems = {}
    for split, files in config.data.files().items():
        offered = offered_labels(files, config.data.judgements(split))
        for level in config.levels:
            measure = config.measure(level)
            if level not in problems and not can_judge(offered, measure):
                problems[level] = lack_of_labels(level, measure, split, offered)
    if len(problems) == len(config.levels):
        raise InputError(" ".join(problems[level] for level in config.levels))
