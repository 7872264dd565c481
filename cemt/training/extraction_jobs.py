"""Extracting one run's features into the store, in parts that separate jobs or ranks take."""

import numpy as np

from cemt.console import say
from cemt.store import Examples
from cemt.training.config import Config
from cemt.training.data import RunData, prepare
from cemt.training.lightning.devices import rank, world_size
from cemt.training.ranker import ranking_task
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task


def extract_as_job(config: Config) -> None:
    """Extract the part that `extraction.job` names, and train nothing."""
    job, jobs = config.extraction.job, config.extraction.jobs
    _extract(config, prepare(config), job, jobs)
    say(f"Part {job + 1} of {jobs} is in {config.cache_dir}")


def extract_as_rank(config: Config, data: RunData) -> None:
    """Extract this rank's part, if there are several. One process extracts features as it needs them."""
    if (ranks := world_size(config.trainer)) > 1 and not config.trains_network:
        _extract(config, data, rank(), ranks)


def _extract(config: Config, data: RunData, part: int, parts: int) -> None:
    """Ask for the part's rows just as each fit will, which leaves them in the store."""
    for fold in data.folds:
        for head in data.heads_in(fold):
            for level, features in head.features.items():
                task = Task.of(config, fold, level)
                tasks = [task, ranking_task(task)] if head.reads_lists else [task]
                rows = TrainingData([ModelSpec(task, features, config.model, head=head) for task in tasks])
                for examples in rows.examples if features else ():
                    for _ in rows.tables(_lists(examples, part, parts), rows.sample, examples):
                        pass


def _lists(examples: Examples, part: int, parts: int) -> np.ndarray:
    """Return a mask of a part's lists. They are neighbours, which mostly have the same resources."""
    ranges, mask = examples.shard_ranges, np.zeros(len(examples.data), bool)
    for shards in ranges[len(ranges) * part // parts : len(ranges) * (part + 1) // parts]:
        mask[examples.data.lists_of(shards)] = True
    return mask
