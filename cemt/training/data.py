"""A run's data: its corpora as one data set, their splits, and the features that they allow."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.checks import Checker, Languages
from cemt.checks.identification.identifier import preload
from cemt.checks.identification.tags import code_of
from cemt.checks.identification.whole_input import check_languages, identified
from cemt.console import say
from cemt.corpus import Tokenizer
from cemt.corpus.splits import Split
from cemt.errors import InputError
from cemt.features import Inputs, Selection
from cemt.features.registry import check_patterns
from cemt.labels import Conventions
from cemt.models import Model
from cemt.neural.encoder_model import EncoderModel
from cemt.ops import resolve_device
from cemt.process import release_freed_memory
from cemt.resources import Encoder
from cemt.resources.direction import check_direction
from cemt.resources.wordnet import database_files
from cemt.store import Dataset, Examples, ResourcePlanner, Store
from cemt.training.config import Config
from cemt.training.corpora import StoredCorpus, shared_inputs, store_corpora, with_z_scores
from cemt.training.heads import HeadInputs, check_alike, heads_of_lists, possible_heads
from cemt.training.level_choice import choose_levels
from cemt.training.saved_networks import model_with_network, warn_if_seen
from cemt.training.splitting import splits_of

_WORDS_TO_IDENTIFY = 6_000


@dataclass(frozen=True, eq=False)
class Fold:
    """The data as one model gets them: its splits, and features from resources of its training split."""

    name: str  # empty for the model that is saved
    split: Split
    examples: Examples
    several_corpora: Mapping[str, np.ndarray] = field(
        default_factory=dict
    )  # each one's mask of lists, if several

    def with_network(self, network: EncoderModel) -> "Fold":
        """Return the fold with the network that was trained on it, whose outputs are then features."""
        return replace(
            self, examples=replace(self.examples, plan=replace(self.examples.plan, network=network))
        )


@dataclass(frozen=True, eq=False)
class Part:
    """One corpus within the run's data set."""

    corpus: StoredCorpus
    lists: np.ndarray  # a mask of the data set's lists
    first_id: int  # Ids run on from one corpus to the next, so that they differ.
    checker: Checker  # with its languages


@dataclass(frozen=True, eq=False)
class RunData:
    """All that a run knows of its data before it fits a model."""

    dataset: Dataset
    parts: list[Part]
    tokenizer: Tokenizer
    inputs: Inputs
    selections: dict[str, Selection]  # for each level that is tested
    heads: list[HeadInputs]  # richest first. They have the words' level too, if the sentence model pools it.
    head_of: np.ndarray  # for each list, the index of the head that judges it
    folds: list[Fold]  # the saved model's is last
    measured_on: dict[str, str]  # for each level that is tested: `test`, or `val` if the test data are blind
    start: Model | None = None  # the saved model that `model.from` names

    @property
    def languages(self) -> Languages:
        """The language of each side, if all corpora have the same."""
        sources = {part.checker.languages.source for part in self.parts}
        targets = {part.checker.languages.target for part in self.parts}
        return Languages(*(side.pop() if len(side) == 1 else None for side in (sources, targets)))

    @property
    def top(self) -> int | None:
        """The most hypotheses that any corpus keeps of a list, or `None` if one keeps all."""
        tops = [part.corpus.settings.top for part in self.parts]
        return max(filter(None, tops)) if all(tops) else None

    def measured(self, fold: Fold, level: str) -> np.ndarray:
        """Return a mask of the lists on which a fold's model is measured at a level."""
        return getattr(fold.split, self.measured_on[level])

    def heads_in(self, fold: Fold) -> list[HeadInputs]:
        """Return the heads to fit: all for the saved model; else the richest, plainest and tested ones."""
        needed = {0, len(self.heads) - 1, *self.head_of[fold.split.test].tolist()}
        return [head for index, head in enumerate(self.heads) if not fold.name or index in needed]


def prepare(config: Config) -> RunData:
    """Read, check and split the data, and choose the levels, features and heads. Nothing is extracted."""
    device, store = resolve_device(config.device), Store(Path(config.cache_dir).expanduser())
    preload()
    patterns = [*config.features.include, *config.features.exclude]
    check_patterns(patterns)
    if config.resources.wordnet:
        database_files(config.resources.wordnet)
    start = model_with_network("model.from", getattr(config.model, "from", None), config.device)
    feature_model = model_with_network("resources.network", config.resources.network, config.device)
    corpora, tokenizer = store_corpora(config, store)
    inputs = shared_inputs(corpora)
    check_patterns(patterns, inputs.score_names, inputs.word_score_names)
    dataset, corpus_of, roles = _joined(corpora, device, tokenizer)

    selections, trained = choose_levels(config, dataset, roles, inputs)
    heads = possible_heads(trained, inputs)[: None if config.model.heads == "all" else 1]
    used = heads[0].used
    _check_held_out(corpora, inputs, used)
    labelled = {level: dataset.counts(config.measure(level)) > 0 for level in selections}
    splits = splits_of(config, dataset.source_ids, corpus_of, roles, np.all(list(labelled.values()), axis=0))
    if any(corpus.settings.standardise_ratings for corpus in corpora):  # Only now is it known what trains.
        corpora = [
            with_z_scores(corpus, dataset.batches_of(np.flatnonzero(splits[""].train & (corpus_of == index))))
            for index, corpus in enumerate(corpora)
        ]
        dataset = _joined(corpora, device, tokenizer)[0]
    parts = _parts(corpora, corpus_of, dataset, splits[""].train, tokenizer)
    tested = np.any([split.test for split in splits.values()], axis=0)
    measured_on = _measured_splits(config, dataset, labelled, tested, roles)
    if "val" in measured_on.values():
        tested = tested | splits[""].val

    resources, encoding = config.resources, config.data.encoding
    wordnet = resources.wordnet if "wordnet" in used else None
    planner = ResourcePlanner(dataset, store, tokenizer, resources.bitext, resources.lm, encoding, wordnet)
    encoder = (
        Encoder.open(resources.encoder, tokenizer, config.device)
        if resources.encoder and "encoder" in used
        else None
    )
    network = None
    if feature_model and feature_model.resources.network and "network" in used:
        network = replace(feature_model.resources.network, words=tokenizer)
        warn_if_seen(
            feature_model, dataset, splits[""].train, "training data, so it will be relied on too much"
        )
    if start:
        warn_if_seen(start, dataset, splits[""].val | tested, "held-out data, whose figures are too good")
    word_sample = config.data.word_sample
    samples = {
        "word": word_sample,
        "sentence": word_sample if config.trains_network else config.data.sentence_sample,
    }
    masks = {part.corpus.name: part.lists for part in parts} if len(parts) > 1 else {}
    folds = []
    for name, split in splits.items():
        plan = replace(planner.plan(split.train, split.val), encoder=encoder, network=network)
        folds.append(Fold(name, split, Examples(dataset, inputs, plan, tested, samples, config.seed), masks))
    _check_languages(parts, folds[-1] if "resources" in used else None)
    head_of = heads_of_lists(heads, inputs, dataset.shards)
    return RunData(dataset, parts, tokenizer, inputs, selections, heads, head_of, folds, measured_on, start)


def _joined(
    corpora: Sequence[StoredCorpus], device: str, tokenizer: Tokenizer
) -> tuple[Dataset, np.ndarray, np.ndarray]:
    """Return all shards as one data set, with the index of each list's corpus and the name of its split."""
    placed = [
        (shard, index, split)
        for index, corpus in enumerate(corpora)
        for split, shards in corpus.shards.items()
        for shard in shards
    ]
    shards, indices, splits = zip(*placed, strict=True)
    dataset = Dataset(shards, device, conventions=Conventions.of(tokenizer))
    release_freed_memory()
    sizes = [lists.stop - lists.start for lists in dataset.slices]
    return dataset, np.repeat(indices, sizes), np.repeat(splits, sizes)


def _check_held_out(corpora: Sequence[StoredCorpus], inputs: Inputs, used: set[str]) -> None:
    """Refuse validation or test files that the richest head cannot read."""
    needed = used | inputs.present & {"source"}
    for corpus in corpora:
        for split, files in corpus.settings.files().items():
            if split != "train":  # Beside corpora of lists, another may have one translation a source.
                check_alike(
                    inputs,
                    needed - ({"list"} if corpus.name else set()),
                    corpus.shards[split],
                    str(files.hypotheses),
                )


def _parts(
    corpora: Sequence[StoredCorpus],
    corpus_of: np.ndarray,
    dataset: Dataset,
    train: np.ndarray,
    tokenizer: Tokenizer,
) -> list[Part]:
    """Find each corpus' languages, and shift its ids in the data set past those of the corpora before it.

    A language is the one that the config names, or else the files, or else the one that the sentences are in.
    It stays unknown if the files declare several.
    """
    parts, first_id = [], 0
    for index, corpus in enumerate(corpora):
        lists = corpus_of == index
        pairs = dataset.first_pairs(dataset.sample(train & lists, _WORDS_TO_IDENTIFY, 0))
        named = corpus.settings.languages
        by_text = identified(named, *(pa.array(side, pa.string()) for side in pairs))
        checker = Checker(named.filled_from(_declared_or(by_text, corpus)), tokenizer=tokenizer, given=named)
        parts.append(Part(corpus, lists, first_id, checker))
        dataset.ids[lists] += first_id
        first_id = int(dataset.ids[lists].max()) + 1
    return parts


def _declared_or(default: Languages, corpus: StoredCorpus) -> Languages:
    """Return the languages that a corpus' localisation files declare, or else the default for that side."""
    declared = takewhile(bool, (shard.batch().languages for shard in corpus.shards["train"]))
    pairs = [astuple(languages) for languages in declared if languages]
    sides = list(astuple(default))
    for side in 0, 1:
        if tags := [pair[side] for pair in pairs if pair[side]]:
            sides[side] = tags[0] if len(set(map(code_of, tags))) == 1 else None
    return Languages(*sides)


def _check_languages(parts: Sequence[Part], fold: Fold | None) -> None:
    """Refuse a split whose sides are swapped, by the fold's resources, or whose text is in other languages.

    Test sources may be in another language, to measure transfer. Such translations would all be errors.
    """
    for part in parts:
        corpus = part.corpus
        named = corpus.settings.languages
        remedy = f"Give all splits one language pair, and name no other as {corpus.key}.{{side}}_language."
        batches = {split: shards[0].batch() for split, shards in corpus.shards.items()}
        if fold and len(parts) == 1:  # Resources of several corpora may know both directions.
            for split, batch in batches.items():
                check_direction(batch, fold.examples.plan.resource_sets[0].make(), f"{corpus.key}.{split}")
        for split, batch in batches.items():
            expected = named if split == "train" else Languages(target=part.checker.languages.target)
            check_languages(expected, *batch.sample_pairs(), f"{corpus.key}.{split}", remedy)


def _measured_splits(
    config: Config, dataset: Dataset, labelled: dict[str, np.ndarray], tested: np.ndarray, roles: np.ndarray
) -> dict[str, str]:
    """Return the split that each level's figures come from, and say how many rows have no label."""
    splits = {}
    for level, has_label in labelled.items():
        splits[level] = "test" if has_label[tested].any() else "val"
        if splits[level] == "val" and "test" not in roles:
            raise InputError(f"No test {level} has a label. Label more sentences, or set data.folds.")
        if splits[level] == "test" and (message := dataset.left_out(config.measure(level), level)):
            say(message)
    return splits
