"""The keys under `data` and `resources`: which files a run reads, and how."""

import re
from dataclasses import dataclass, field
from typing import Any

from cemt.checks import Checker
from cemt.corpus import Files, Tokenizer
from cemt.corpus.formats import FORMATS
from cemt.corpus.judgements import Judgements
from cemt.corpus.subwords import SUBWORDS
from cemt.endings import format_named
from cemt.errors import InputError
from cemt.training.config.values import as_strings, check_choice, check_range


@dataclass
class SplitFiles:
    source: str | None = None
    hypotheses: Any = None
    references: Any = None
    scores: Any = None  # people's ratings, or a metric's
    tags: Any = None


@dataclass
class Columns:
    """Which column of a table holds what, where the names do not say. An empty name stands for none."""

    source: str | None = None
    translation: str | None = None
    reference: Any = None  # one name, or a list
    key: str | None = None
    document: str | None = None
    system: str | None = None
    rank: str | None = None
    score: str | None = None  # the system's total
    rating: str | None = None
    tags: str | None = None


@dataclass
class Data:
    name: str = "files"  # or a public data set
    pair: str | None = None  # the languages, as in ro-en
    source_language: str | None = None  # a BCP 47 tag; by default, it is identified from the text
    target_language: str | None = None
    root: str | None = None  # where the data set's archives are, if they are not to be downloaded
    train: SplitFiles = field(default_factory=SplitFiles)
    val: SplitFiles = field(default_factory=SplitFiles)
    test: SplitFiles = field(default_factory=SplitFiles)
    folds: int | None = None
    format: str | None = None
    nbest: int | None = None  # how many lines make a list, in a file without ids
    columns: Columns = field(default_factory=Columns)
    subwords: str | None = None  # the kind of pieces that plain lines, a table or JSON Lines are in
    swap_check: bool = True  # whether to refuse references that are nearer the source than the hypotheses
    tokenize: str = "unicode"
    lowercase: bool = True
    encoding: str = "utf-8"
    top: int | None = None
    word_sample: int = 9  # hypotheses of each list, beside the first, whose words are trained on
    sentence_sample: int = 99  # as many, for a sentence model that needs no words

    def __post_init__(self) -> None:
        Checker.named(self.source_language, self.target_language)
        check_range("data.folds", self.folds, 2)
        check_range("data.nbest", self.nbest, 1)
        check_range("data.top", self.top, 1)
        check_range("data.word_sample", self.word_sample, 0, 1_000_000)
        check_range("data.sentence_sample", self.sentence_sample, 0, 1_000_000)
        check_choice("data.tokenize", self.tokenize, ("unicode", "none"))
        if self.format is not None:
            check_choice("data.format", self.format, FORMATS)
        if self.subwords is not None:
            check_choice("data.subwords", self.subwords, SUBWORDS)
        check_choice("data.name", self.name, ("files", "mlqe_pe"))
        if (self.pair or self.name == "mlqe_pe") and not re.fullmatch(r"\w+-\w+", self.pair or ""):
            raise InputError("data.pair must name two languages, as in data.pair=ro-en.")
        if self.name == "mlqe_pe" and not self.train == self.val == self.test == SplitFiles():
            raise InputError("data=mlqe_pe brings its own splits. For files of your own, give data=files.")
        if self.root and self.name != "mlqe_pe":
            raise InputError("data.root is where MLQE-PE's archives are. Give data=mlqe_pe, or leave it out.")
        if (self.name == "mlqe_pe" or "test" in self.files()) and self.folds:
            raise InputError("data.folds tests on the training sources. Leave out either it or data.test.")

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self.tokenize, self.lowercase)

    def judgements(self, split: str) -> Judgements:
        own: SplitFiles = getattr(self, split)
        return Judgements(tuple(as_strings(own.scores)), tuple(as_strings(own.tags)))

    def files(self) -> dict[str, Files]:
        """The splits that are given."""
        given, splits = {}, {"train": self.train, "val": self.val, "test": self.test}
        chosen = {role: as_strings(names) for role, names in vars(self.columns).items() if names is not None}
        # Where some splits are named as tables and others are not, the columns are those of the tables.
        tables = [
            name
            for name, split in splits.items()
            if format_named("".join(as_strings(split.hypotheses)[:1])) in ("csv", "tsv")
        ]
        for name, own in splits.items():
            hypotheses, references = as_strings(own.hypotheses), tuple(as_strings(own.references))
            if hypotheses:
                columns = chosen if name in tables or not tables else {}
                options = self.format, self.encoding, self.top, self.nbest, tuple(hypotheses[1:]), columns
                given[name] = Files(
                    hypotheses[0], own.source, references, *options, self.subwords, self.swap_check
                )
            elif own.source or references or own.scores or own.tags or name == "train":
                raise InputError(f"data.{name}.hypotheses must name a file, or one for each system.")
        return given


@dataclass
class ResourceFiles:
    bitext: Any = None  # [source, target]
    lm: str | None = None
    wordnet: str | None = None  # a folder
    encoder: str | None = None  # a Hugging Face model's name or folder

    def __post_init__(self) -> None:
        self.bitext = as_strings(self.bitext)
        if len(self.bitext) not in (0, 2):
            raise InputError(
                "resources.bitext must name two files, as in 'resources.bitext=[corpus.fr,corpus.en]'."
            )
