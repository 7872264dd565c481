"""Reading a run's corpora into the store, and finding what they have in common."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cemt.console import say
from cemt.corpus import Batch, Files, Tokenizer
from cemt.corpus.judgements import labels_are_spans
from cemt.corpus.opening import open_hypotheses
from cemt.errors import InputError
from cemt.features import Inputs
from cemt.features.inputs import fields_of, meaning
from cemt.files.arrays import Arrays
from cemt.levels import LEVELS, WORD
from cemt.store import Shard, Store, store_corpus
from cemt.store.entries import digest
from cemt.training.config import Config
from cemt.training.config.data import Corpus, key_of
from cemt.training.public_data import as_files

_FEW = 0.1  # the greatest share of a file's lists that may be left out for lack of scores


@dataclass(frozen=True, eq=False)
class StoredCorpus:
    """One corpus of a run. If it is the only one, its name is empty."""

    name: str
    settings: Corpus
    shards: Mapping[str, Sequence[Shard]]  # by split

    @property
    def key(self) -> str:
        """Where the corpus is in the config."""
        return key_of(self.name)


def store_corpora(config: Config, store: Store) -> tuple[list[StoredCorpus], Tokenizer]:
    """Read each corpus into the store, unless it is there. Also return the tokenizer that has cut them."""
    cache = Path(config.cache_dir).expanduser()
    corpora = {name: as_files(corpus, cache) for name, corpus in config.data.corpora().items()}
    tokenizer = _tokenizer(config, list(corpora.values()))
    stored = []
    for name, corpus in corpora.items():
        shards = {
            split: _with_usual_inputs(store_corpus(store, files, tokenizer, corpus.judgements(split)), files)
            for split, files in corpus.files().items()
        }
        stored.append(StoredCorpus(name, corpus, shards))
    return stored, tokenizer


def _tokenizer(config: Config, corpora: Sequence[Corpus]) -> Tokenizer:
    """By default, a model of tags that people gave to space-separated tokens has those as its words."""
    tagged = any(
        LEVELS[level].has_tags and config.measure(level) == LEVELS[level].human_measure
        for level in {WORD.name, *config.levels}
    )
    by_tokens = tagged and not any(
        labels_are_spans(corpus.files()["train"], corpus.judgements("train")) for corpus in corpora
    )
    return Tokenizer(config.data.tokenize or ("none" if by_tokens else "unicode"), config.data.lowercase)


def _with_usual_inputs(shards: list[Shard], files: Files) -> list[Shard]:
    """Leave out a few lists that lack scores which the others have, as after a faulty response.

    In cemt's own JSON Lines that is a fault of the program that wrote them, and `Inputs.of` refuses it.
    """
    if len(shards) == 1:
        return shards
    fields, sizes = zip(*((fields_of(batch), len(batch)) for batch in map(Shard.batch, shards)), strict=True)
    usual = set().union(*fields)
    lacking = sum(size for present, size in zip(fields, sizes, strict=True) if present != usual)
    if not 0 < lacking <= _FEW * sum(sizes) or open_hypotheses(files)[1].name == "jsonl":
        return shards
    absent = meaning(usual - set.intersection(*fields))
    say(f"{lacking:,} of {sum(sizes):,} lists of {files.hypotheses} lack {absent}, and are left out.")
    return [shard for shard, present in zip(shards, fields, strict=True) if present == usual]


def with_z_scores(corpus: StoredCorpus, training: Iterable[Batch]) -> StoredCorpus:
    """Return a corpus whose ratings are standardised by its `training` lists', if it asks for that."""
    if not corpus.settings.standardise_ratings:
        return corpus
    ratings = np.concatenate([[], *(batch.ratings for batch in training if batch.ratings is not None)])
    ratings = ratings[~np.isnan(ratings)]
    if len(np.unique(ratings)) < 2:
        return corpus
    moments = float(ratings.mean()), float(ratings.std())

    def z_scored(shard: Shard) -> Shard:
        key = digest(shard.key, moments, shard.store.code_key(_z_scored))
        return Shard(shard.store, key, partial(_z_scored, shard, *moments))

    return replace(
        corpus, shards={split: list(map(z_scored, shards)) for split, shards in corpus.shards.items()}
    )


def _z_scored(shard: Shard, mean: float, deviation: float) -> Arrays:
    batch: Batch = shard.batch()
    return (
        batch if batch.ratings is None else replace(batch, ratings=(batch.ratings - mean) / deviation)
    ).to_arrays()


def shared_inputs(corpora: Sequence[StoredCorpus]) -> Inputs:
    """Return the inputs that all corpora's training data have. Named scores must be the same in all."""
    first, *others = each = [Inputs.of(map(Shard.batch, corpus.shards["train"])) for corpus in corpora]
    if not others:
        return first
    offered = frozenset().union(*(inputs.present for inputs in each))
    shared = first.present.intersection(*(inputs.present for inputs in others)) | offered & {"list"}
    if "source" in offered - shared:
        raise InputError("Some corpora of data.sets have no source. Give it for all, or for none.")
    if any(set(inputs.score_names) != set(first.score_names) for inputs in others):
        shared -= {"scores", "search", "systems"}
        first = replace(first, score_names=(), always=(), sparse=False)
    if any(inputs.word_score_names != first.word_score_names for inputs in others):
        shared -= {"word_scores"}
        first = replace(first, word_score_names=())
    if offered - shared:
        say(f"The corpora differ in {meaning(offered - shared)}, so the model does without.")
    return replace(first, present=shared, longest=max(inputs.longest for inputs in each))
