"""The keys of a run, with their types and ranges. All are checked before any work is done."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from omegaconf import MISSING

from cemt.checks import Checker as Checker
from cemt.corpus import Files as Files
from cemt.corpus import Tokenizer as Tokenizer
from cemt.corpus.formats import FORMATS as FORMATS
from cemt.corpus.judgements import Judgements as Judgements
from cemt.corpus.subwords import SUBWORDS as SUBWORDS
from cemt.endings import format_named as format_named
from cemt.errors import InputError
from cemt.features import GROUPS
from cemt.files.paths import File
from cemt.labels import SENTENCE_MEASURES as SENTENCE_MEASURES
from cemt.labels import WORD_MEASURES as WORD_MEASURES
from cemt.levels import LEVELS
from cemt.planting import KINDS, LEARNED
from cemt.training.config.data import Columns as Columns
from cemt.training.config.data import Data, ResourceFiles
from cemt.training.config.data import SplitFiles as SplitFiles
from cemt.training.config.labels import Correctness
from cemt.training.config.labels import SentenceCorrectness as SentenceCorrectness
from cemt.training.config.labels import WordCorrectness as WordCorrectness
from cemt.training.config.values import as_strings, check_choice, check_range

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


@dataclass
class Features:
    group: str = "all"
    include: Any = None  # names or globs; if given, only these of the group
    exclude: Any = None

    def __post_init__(self) -> None:
        check_choice("features.group", self.group, GROUPS)
        self.include, self.exclude = as_strings(self.include), as_strings(self.exclude)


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
        check_choice("model.kind", self.kind, (*NETWORKS, "naive_bayes", "direct"))
        check_choice("model.heads", self.heads, ("all", "richest"))
        check_range("model.bins", self.bins, 2, 1000)
        check_range("model.discount", self.discount, 0.001, 0.999)
        check_range("model.hidden", self.hidden, 0, MAX_HIDDEN)
        check_choice("model.optimizer", self.optimizer, ("adam", "sgd"))
        check_range("model.learning_rate", self.learning_rate, 1e-8, 10)
        check_range("model.regularisation", self.regularisation, 0)
        check_range("model.label_smoothing", self.label_smoothing, 0, 2)
        check_range("model.batch_size", self.batch_size, 1)


@dataclass
class PlantedErrors:
    share: float = 1.0  # of the training sentences that get each kind; 0 plants none
    kinds: Any = field(default_factory=lambda: list(LEARNED))

    def __post_init__(self) -> None:
        check_range("planted.share", self.share, 0, 1)
        self.kinds = as_strings(self.kinds)
        for kind in self.kinds:
            check_choice("planted.kinds", kind, KINDS)


@dataclass
class Trainer:
    accelerator: str = "cpu"
    devices: int = 1  # GPUs, or CPU processes, on each node
    num_nodes: int = 1
    max_epochs: int = 30
    patience: int = 3
    cache_rows: int = 131_072

    def __post_init__(self) -> None:
        check_choice("trainer.accelerator", self.accelerator, ("cpu", "gpu"))
        for key in "devices", "num_nodes", "max_epochs", "patience", "cache_rows":
            check_range(f"trainer.{key}", getattr(self, key), 1)

    @property
    def ranks(self) -> int:
        return self.devices * self.num_nodes


@dataclass
class Extraction:
    only: bool = False  # whether to fill the store and train nothing
    jobs: int = 1
    job: int = 0

    def __post_init__(self) -> None:
        check_range("extraction.jobs", self.jobs, 1)
        check_range("extraction.job", self.job, 0, self.jobs - 1)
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
        check_choice("level", self.level, ("both", *LEVELS))
        check_choice("device", self.device, ("auto", "cpu", "cuda"))
        if self.study and self.features.group != "all":
            raise InputError("experiment=paper compares the groups itself. Narrow it with features.exclude.")
        check_range("seed", self.seed, 0, 2**32 - 1)
        if self.correctness.word.measure == "tags":  # People tagged the space-separated tokens.
            self.data.tokenize = "none"

    @property
    def levels(self) -> tuple[str, ...]:
        return ("sentence", "word") if self.level == "both" else (self.level,)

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
