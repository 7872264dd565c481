"""Whether a run's files have the labels that it needs, and what to do if not."""

from cemt.corpus import Label
from cemt.corpus.judgements import offered_labels
from cemt.errors import InputError
from cemt.labels import can_judge, needed_by
from cemt.levels import LEVELS
from cemt.training.config import Config

# What the label is called, its key, and its column's role.
_HOW_TO_LABEL = {
    Label.REFERENCE: ("references. Give", "references", "reference"),
    Label.HTER: ("post-edits. Give them as", "references", "reference"),
    Label.RATING: ("scores. Give", "scores", "rating"),
    Label.TAGS: ("word tags. Give", "tags", "tags"),
    Label.SOURCE_TAGS: ("source-word tags. Give", "source_tags", "source_tags"),
}


def lack_of_labels(level: str, measure: str, split_key: str, offered: Label) -> str:
    """Return the message for a split, such as `data.train`, that has no label for a measure.

    `offered` are the labels that there are.
    """
    what, key, role = _HOW_TO_LABEL[needed_by(measure)]
    remedy = f"{what} {split_key}.{key}, or name a table's column with data.columns.{role}"
    by_people = LEVELS[level].human_measure
    if needed_by(by_people) in offered and measure != by_people:
        remedy += f", or set correctness/{level}={by_people}"
    return f"correctness/{level}={measure} needs {remedy}."


def check_labels(config: Config) -> None:
    """Refuse, from the files' first lines, a run of one corpus in which no level can have labels."""
    if config.data.is_public or config.data.sets or config.study:
        return
    problems = {}
    for split, files in config.data.files().items():
        if split == "test":  # It may be blind.
            continue
        offered = offered_labels(files, config.data.judgements(split))
        for level in config.levels:
            measure = config.measure(level)
            if level not in problems and not can_judge(offered, measure):
                problems[level] = lack_of_labels(level, measure, f"data.{split}", offered)
    if len(problems) == len(config.levels):
        raise InputError(" ".join(problems[level] for level in config.levels))
