"""A run's data: its files in the store, their splits, and the features that they allow."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.checks import Checker, Languages
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.whole_input import check_languages, identified
from cemt.console import say
from cemt.corpus import Batch, Files
from cemt.corpus.reading import open_hypotheses
from cemt.corpus.splits import Split, complete, folds
from cemt.errors import InputError
from cemt.features import Inputs, Selection
from cemt.features.inputs import fields_of, meaning
from cemt.features.registry import check_patterns
from cemt.labels import Conventions
from cemt.ops import resolve_device
from cemt.resources import Encoder
from cemt.resources.languages import check_direction
from cemt.resources.wordnet import database_files
from cemt.store import Dataset, Examples, ResourcePlanner, Shard, Store, store_corpus
from cemt.training.config import Config
from cemt.training.heads import HeadInputs, check_alike, heads_of_lists, possible_heads
from cemt.training.level_choice import choose_levels

_FEW = 0.1  # of the lists
_WORDS_TO_IDENTIFY = 6_000


@dataclass(frozen=True, eq=False)
class Fold:
    """One model's view of the data."""

    name: str  # empty for the model that is saved
    split: Split
    examples: Examples


@dataclass(frozen=True, eq=False)
class RunData:
    dataset: Dataset
    inputs: Inputs
    selections: dict[str, Selection]  # for each level that is tested
    head_inputs: list[
        HeadInputs
    ]  # for each head. They have the words' level too, if the sentence model pools it.
    head_of: np.ndarray  # for each list, the place of the view that answers for it
    folds: list[Fold]  # the saved model's is last
    checker: Checker  # with the languages of the training data

    def heads_in(self, fold: Fold) -> list[HeadInputs]:
        """All for the saved model, and for another fold the richest, the plainest and those it tests."""
        tested = {0, len(self.head_inputs) - 1, *self.head_of[fold.split.test].tolist()}
        return [view for place, view in enumerate(self.head_inputs) if not fold.name or place in tested]


def prepare(config: Config) -> RunData:
    device, store = resolve_device(config.device), Store(Path(config.cache_dir).expanduser())
    preload()
    patterns = [*config.features.include, *config.features.exclude]
    check_patterns(patterns)
    if config.resources.wordnet:
        database_files(config.resources.wordnet)
    files, tokenizer = config.data.files(), config.data.tokenizer
    shards = {
        name: store_corpus(store, own, tokenizer, config.data.judgements(name)) for name, own in files.items()
    }
    shards = {name: _with_usual_inputs(own, files[name]) for name, own in shards.items()}
    inputs = Inputs.of(map(Shard.batch, shards["train"]))
    check_patterns(patterns, inputs.score_names)
    dataset = Dataset(
        [shard for own in shards.values() for shard in own], device, conventions=Conventions.of(tokenizer)
    )
    names = [name for name, own in shards.items() for _ in own]
    roles = np.repeat(names, [lists.stop - lists.start for lists in dataset.slices])
    selections, trained = choose_levels(config, dataset, roles, inputs)
    head_inputs = possible_heads(trained, inputs)[: None if config.model.heads == "all" else 1]
    used = head_inputs[0].used
    for name in [name for name in shards if name != "train"]:
        check_alike(inputs, used | inputs.present & {"source"}, shards[name], str(files[name].hypotheses))

    labelled = np.all([dataset.counts(config.measure(level)) for level in selections], axis=0)
    splits = _splits(
        config, dataset.source_ids, Split(roles == "train", roles == "val", roles == "test"), labelled
    )
    recipes = ResourcePlanner(
        dataset,
        store,
        tokenizer,
        config.resources.bitext,
        config.resources.lm,
        config.data.encoding,
        config.resources.wordnet if "wordnet" in used else None,
    )
    pretrained = config.resources.encoder if "encoder" in used else None
    encoder = Encoder.open(pretrained, tokenizer, config.device) if pretrained else None
    tested = np.any([split.test for split in splits.values()], axis=0)
    samples = {"word": config.data.word_sample, "sentence": config.data.sentence_sample}

    def fold(name: str, split: Split) -> Fold:
        plan = replace(recipes.plan(split.train, split.val), encoder=encoder)
        examples = Examples(dataset, inputs, plan, tested, samples, config.seed)
        return Fold(name, split, examples)

    head_of = heads_of_lists(head_inputs, inputs, dataset.shards)
    checker = Checker(_languages(config, dataset, splits[""].train), tokenizer=tokenizer)
    data = RunData(
        dataset, inputs, selections, head_inputs, head_of, [fold(*own) for own in splits.items()], checker
    )
    for name in shards if "resources" in used else ():
        resources = data.folds[-1].examples.plan.resource_sets[0].make()
        check_direction(shards[name][0].batch(), resources, f"data.{name}")
    for name, (first, *_) in shards.items():
        _check_languages(config, checker.languages, first.batch(), name)
    _account_for_labels(config, data, tested)
    return data


def _languages(config: Config, dataset: Dataset, train: np.ndarray) -> Languages:
    """Those that the config names, or else those that the training sentences are in."""
    pairs = dataset.first_pairs(dataset.sample(train, _WORDS_TO_IDENTIFY, 0))
    given = Languages(config.data.source_language, config.data.target_language)
    return identified(given, *(pa.array(side, pa.string()) for side in pairs))


def _check_languages(config: Config, languages: Languages, batch: Batch, split: str) -> None:
    """Test sources may be in another language, to measure transfer. Such translations would all be errors."""
    given = Languages(config.data.source_language, config.data.target_language)
    expected = given if split == "train" else Languages(target=languages.target)
    remedy = "Give all splits one language pair, and name no other as data.{side}_language."
    check_languages(expected, *batch.some_pairs(), f"data.{split}", remedy)


def _with_usual_inputs(shards: list[Shard], files: Files) -> list[Shard]:
    """Without a few lists that lack scores which the others have, as after a faulty response.

    In cemt's own JSON Lines that is a fault of the program that wrote them, and `Inputs.of` refuses it.
    """
    if len(shards) == 1:
        return shards
    found = [(fields_of(batch), len(batch)) for batch in map(Shard.batch, shards)]
    usual = set().union(*(fields for fields, _ in found))
    lacking, total = sum(size for fields, size in found if fields != usual), sum(size for _, size in found)
    if not 0 < lacking <= _FEW * total or open_hypotheses(files)[1] == "jsonl":
        return shards
    absent = meaning(usual - set.intersection(*(fields for fields, _ in found)))
    say(f"{lacking:,} of {total:,} lists of {files.hypotheses} lack {absent}, and are left out.")
    return [shard for shard, (fields, _) in zip(shards, found, strict=True) if fields == usual]


def _account_for_labels(config: Config, data: RunData, tested: np.ndarray) -> None:
    for level in data.selections:
        if not data.dataset.counts(config.measure(level))[tested].any():
            raise InputError(f"No test {level} has a label. Label more sentences, or set data.folds.")
        if message := data.dataset.left_out(config.measure(level), level):
            say(message)


def _splits(config: Config, sources: np.ndarray, given: Split, labelled: np.ndarray) -> dict[str, Split]:
    final = complete(sources, given, config.seed, test=not config.data.folds)
    if shared := int(
        (given.train | given.val).sum() - (final.train | final.val | final.test & given.train).sum()
    ):
        say(f"{shared:,} sentences are left out of one split, because a later split has the same source.")
    held_out = folds(sources, given, config.data.folds, config.seed, labelled) if config.data.folds else []
    return {f"fold-{n + 1}": split for n, split in enumerate(held_out)} | {"": final}
