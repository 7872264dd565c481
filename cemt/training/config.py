"""The keys of a run, with their types and ranges. All are checked before any work is done."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from omegaconf import MISSING

from cemt.checks import Checker
from cemt.corpus import Files, Tokenizer
from cemt.corpus.formats import FORMATS
from cemt.corpus.judgements import Judgements
from cemt.corpus.subwords import SUBWORDS
from cemt.endings import format_named
from cemt.errors import InputError
from cemt.features import GROUPS, LEVELS
from cemt.files import File
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES
from cemt.planting import KINDS, LEARNED

MAX_HIDDEN = 20
NETWORKS = ("mlp", "mlp_regressor")  # the kinds of model that have hidden units
# The kinds of model that read each key. All read those that are not here.
_READ_BY = {
    **dict.fromkeys(
        ("model.hidden", "model.optimizer", "model.learning_rate", "model.regularisation"), NETWORKS
    ),
    **dict.fromkeys(
        ("model.batch_size", "model.pool_words", "trainer.max_epochs", "trainer.patience"), NETWORKS
    ),
    **dict.fromkeys(("model.bins", "model.discount"), ("naive_bayes",)),
    **dict.fromkeys(("planted.share", "planted.kinds"), (*NETWORKS, "naive_bayes")),
    "model.label_smoothing": ("mlp",),
}


def _one_of(key: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}.")


def _within(key: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        bounds = f"{low} or more" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{key} must be {bounds}, not {value}.")


def _strings(value: Any) -> list[str]:
    """A key that takes one value or a list."""
    return [] if value is None else [str(one) for one in (value if isinstance(value, list) else [value])]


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
        _within("data.folds", self.folds, 2)
        _within("data.nbest", self.nbest, 1)
        _within("data.top", self.top, 1)
        _within("data.word_sample", self.word_sample, 0, 1_000_000)
        _within("data.sentence_sample", self.sentence_sample, 0, 1_000_000)
        _one_of("data.tokenize", self.tokenize, ("unicode", "none"))
        if self.format is not None:
            _one_of("data.format", self.format, FORMATS)
        if self.subwords is not None:
            _one_of("data.subwords", self.subwords, SUBWORDS)
        _one_of("data.name", self.name, ("files", "mlqe_pe"))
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
        return Judgements(tuple(_strings(own.scores)), tuple(_strings(own.tags)))

    def files(self) -> dict[str, Files]:
        """The splits that are given."""
        given, splits = {}, {"train": self.train, "val": self.val, "test": self.test}
        chosen = {role: _strings(names) for role, names in vars(self.columns).items() if names is not None}
        # Where some splits are named as tables and others are not, the columns are those of the tables.
        tables = [
            name
            for name, split in splits.items()
            if format_named("".join(_strings(split.hypotheses)[:1])) in ("csv", "tsv")
        ]
        for name, own in splits.items():
            hypotheses, references = _strings(own.hypotheses), tuple(_strings(own.references))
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
        self.bitext = _strings(self.bitext)
        if len(self.bitext) not in (0, 2):
            raise InputError(
                "resources.bitext must name two files, as in 'resources.bitext=[corpus.fr,corpus.en]'."
            )


@dataclass
class SentenceCorrectness:
    measure: str = MISSING
    rate: float = 0.3
    threshold: float | None = None  # If given, it is used instead of the rate.

    def __post_init__(self) -> None:
        _one_of("correctness.sentence.measure", self.measure, SENTENCE_MEASURES)
        low, high = -1e9 if self.measure == "human" else 0, 1 if self.measure == "werg" else math.inf
        _within("correctness.sentence.threshold", self.threshold, low, high)
        if not 0 < self.rate < 1:
            raise InputError(
                f"correctness.sentence.rate must be a share between 0 and 1, such as 0.3, not {self.rate}."
            )


@dataclass
class WordCorrectness:
    measure: str = MISSING

    def __post_init__(self) -> None:
        _one_of("correctness.word.measure", self.measure, WORD_MEASURES)


@dataclass
class Correctness:
    sentence: SentenceCorrectness = MISSING
    word: WordCorrectness = MISSING


@dataclass
class Features:
    group: str = "all"
    include: Any = None  # names or globs; if given, only these of the group
    exclude: Any = None

    def __post_init__(self) -> None:
        _one_of("features.group", self.group, GROUPS)
        self.include, self.exclude = _strings(self.include), _strings(self.exclude)


@dataclass
class Model:
    kind: str = "mlp"
    hidden: int = MAX_HIDDEN
    optimizer: str = "adam"
    learning_rate: float = 0.01
    regularisation: float = 1.0  # scales the L2 penalty, which also falls as the sources grow in number
    label_smoothing: float = 0.3  # for sentences, in standard deviations of the score; 0 trains on 0s and 1s
    batch_size: int | None = None  # by default from 64 to 4096, by the number of rows
    pool_words: bool = True  # whether a sentence network also sees the word model's probabilities
    heads: str = "all"  # or `richest`, for input like the training data alone
    bins: int = 20  # for Naive Bayes, as is the discount
    discount: float = 0.5

    @property
    def pools(self) -> bool:
        return self.pool_words and self.kind in NETWORKS

    def __post_init__(self) -> None:
        _one_of("model.kind", self.kind, (*NETWORKS, "naive_bayes", "direct"))
        _one_of("model.heads", self.heads, ("all", "richest"))
        _within("model.bins", self.bins, 2, 1000)
        _within("model.discount", self.discount, 0.001, 0.999)
        _within("model.hidden", self.hidden, 0, MAX_HIDDEN)
        _one_of("model.optimizer", self.optimizer, ("adam", "sgd"))
        _within("model.learning_rate", self.learning_rate, 1e-8, 10)
        _within("model.regularisation", self.regularisation, 0)
        _within("model.label_smoothing", self.label_smoothing, 0, 2)
        _within("model.batch_size", self.batch_size, 1)


@dataclass
class PlantedErrors:
    share: float = 1.0  # of the training sentences that get each kind; 0 plants none
    kinds: Any = field(default_factory=lambda: list(LEARNED))

    def __post_init__(self) -> None:
        _within("planted.share", self.share, 0, 1)
        self.kinds = _strings(self.kinds)
        for kind in self.kinds:
            _one_of("planted.kinds", kind, KINDS)


@dataclass
class Trainer:
    accelerator: str = "cpu"
    devices: int = 1  # GPUs, or CPU processes, on each node
    num_nodes: int = 1
    max_epochs: int = 30
    patience: int = 3
    cache_rows: int = 131_072

    def __post_init__(self) -> None:
        _one_of("trainer.accelerator", self.accelerator, ("cpu", "gpu"))
        for key in "devices", "num_nodes", "max_epochs", "patience", "cache_rows":
            _within(f"trainer.{key}", getattr(self, key), 1)

    @property
    def ranks(self) -> int:
        return self.devices * self.num_nodes


@dataclass
class Extraction:
    only: bool = False  # whether to fill the store and train nothing
    jobs: int = 1
    job: int = 0

    def __post_init__(self) -> None:
        _within("extraction.jobs", self.jobs, 1)
        _within("extraction.job", self.job, 0, self.jobs - 1)
        if self.jobs > 1 and not self.only:
            raise InputError("extraction.jobs is for jobs that only fill the store. Add extraction=only.")


@dataclass
class Config:
    data: Data = MISSING
    resources: ResourceFiles = field(default_factory=ResourceFiles)
    level: str = MISSING
    correctness: Correctness = field(default_factory=Correctness)
    features: Features = field(default_factory=Features)
    model: Model = field(default_factory=Model)
    planted: PlantedErrors = field(default_factory=PlantedErrors)
    trainer: Trainer = field(default_factory=Trainer)
    extraction: Extraction = field(default_factory=Extraction)
    study: bool = False  # whether the paper's tables and figures are made too
    device: str = MISSING
    seed: int = MISSING
    cache_dir: str = MISSING

    def __post_init__(self) -> None:
        _one_of("level", self.level, ("both", *LEVELS))
        _one_of("device", self.device, ("auto", "cpu", "cuda"))
        if self.study and self.features.group != "all":
            raise InputError("experiment=paper compares the groups itself. Narrow it with features.exclude.")
        _within("seed", self.seed, 0, 2**32 - 1)
        if self.correctness.word.measure == "tags":  # People tagged the space-separated tokens.
            self.data.tokenize = "none"

    @property
    def levels(self) -> tuple[str, ...]:
        return LEVELS if self.level == "both" else (self.level,)

    @property
    def input_files(self) -> list[File]:
        splits = self.data.files() if self.data.name == "files" else {}
        files = [
            file for name, own in splits.items() for file in [*own.paths, *self.data.judgements(name).paths]
        ]
        return [*files, *self.resources.bitext, *filter(None, [self.resources.lm])]

    def ignored(self, keys: Iterable[str]) -> list[str]:
        """Those of the keys that the chosen model does not read. The paper's study trains every kind."""
        kind = self.model.kind
        return [key for key in keys if kind not in _READ_BY.get(key, (kind,)) and not self.study]

    def measure(self, level: str) -> str:
        return (self.correctness.sentence if level == "sentence" else self.correctness.word).measure
