"""Filling the store for one run, in parts that separate jobs or ranks take."""

from functools import partial

import numpy as np
from torch import distributed

from cemt.console import say
from cemt.store import Examples
from cemt.training import ranks
from cemt.training.config import Config
from cemt.training.data import RunData, prepare
from cemt.training.design import Design, Material
from cemt.training.public import with_files
from cemt.training.ranker import ranking_task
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
        for view in data.views_in(fold):
            for level, features in view.features.items():
                task = Task.of(config, fold, level)
                tasks = [task, ranking_task(task)] if view.reads_lists else [task]
                material = Material([Design(own, features, view=view) for own in tasks])
                for examples in material.examples if features else ():
                    for _ in material.tables(_lists(examples, part, parts), material.sample, examples):
                        pass


def _lists(examples: Examples, part: int, parts: int) -> np.ndarray:
    """A mask of whole stretches. They are neighbours, which mostly have the same resources."""
    stretches, mask = examples.stretches, np.zeros(len(examples.data), bool)
    for shards in stretches[len(stretches) * part // parts : len(stretches) * (part + 1) // parts]:
        mask[examples.data.lists_of(shards)] = True
    return mask
