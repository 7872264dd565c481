"""Filling the store for one run, in parts that separate jobs or ranks take."""

from functools import partial

import numpy as np
from torch import distributed

from cemt.console import say
from cemt.store import Examples
from cemt.training import ranks
from cemt.training.config import Config
from cemt.training.data import RunData, prepare
from cemt.training.public_data import with_files
from cemt.training.ranker import ranking_task
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task


def fill_as_job(config: Config) -> None:
    own = config.extraction
    _fill(config, prepare(with_files(config)), own.job, own.jobs)
    say(f"Part {own.job + 1} of {own.jobs} is in {config.cache_dir}")


def fill_with_ranks(config: Config, data: RunData) -> None:
    """A run that has one rank extracts as it goes."""
    if config.trainer.ranks > 1:
        ranks.order(partial(_fill_as_rank, config))
        _fill(config, data, 0, config.trainer.ranks)


def _fill_as_rank(config: Config) -> None:
    _fill(config, prepare(config), distributed.get_rank(), config.trainer.ranks)


def _fill(config: Config, data: RunData, part: int, parts: int) -> None:
    """Ask for the part's rows as each fit will."""
    for fold in data.folds:
        for view in data.heads_in(fold):
            for level, features in view.features.items():
                task = Task.of(config, fold, level)
                tasks = [task, ranking_task(task)] if view.reads_lists else [task]
                training_data = TrainingData([ModelSpec(own, features, view=view) for own in tasks])
                for examples in training_data.examples if features else ():
                    for _ in training_data.tables(
                        _lists(examples, part, parts), training_data.sample, examples
                    ):
                        pass


def _lists(examples: Examples, part: int, parts: int) -> np.ndarray:
    """A mask of whole shard_ranges. They are neighbours, which mostly have the same resources."""
    shard_ranges, mask = examples.shard_ranges, np.zeros(len(examples.data), bool)
    for shards in shard_ranges[len(shard_ranges) * part // parts : len(shard_ranges) * (part + 1) // parts]:
        mask[examples.data.lists_of(shards)] = True
    return mask
