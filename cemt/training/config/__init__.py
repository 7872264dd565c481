"""The keys of a run, with their types and ranges. All are checked before any work is done."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from omegaconf import MISSING

from cemt.errors import InputError
from cemt.features import GROUPS
from cemt.files.paths import File
from cemt.labels import MEASURES
from cemt.levels import LEVELS, SENTENCE, WORD
from cemt.planting import KINDS, LEARNED
from cemt.training.config.data import Data, ResourceFiles
from cemt.training.config.labels import Correctness
from cemt.training.config.model import EncoderConfig, ModelConfig
from cemt.training.config.values import NOT_A_KEY, as_strings, check_choice, check_range

_LEVEL_GROUPS = {"both": (SENTENCE.name, WORD.name), "all": tuple(LEVELS)}


@dataclass
class Features:
    """Which features are offered to the model."""

    group: str = "all"
    include: Any = None  # names or globs; if given, only these of the group
    exclude: Any = None

    def __post_init__(self) -> None:
        check_choice("features.group", self.group, GROUPS)
        self.include, self.exclude = as_strings(self.include), as_strings(self.exclude)


@dataclass
class PlantedErrors:
    """Which errors are planted in copies of training sentences, for the detectors to learn."""

    share: float = 1.0  # of the training sentences that get each kind; 0 plants none
    kinds: Any = field(default_factory=lambda: list(LEARNED))

    def __post_init__(self) -> None:
        check_range("planted.share", self.share, 0, 1)
        self.kinds = as_strings(self.kinds)
        for kind in self.kinds:
            check_choice("planted.kinds", kind, KINDS)


@dataclass
class TrainerConfig:
    """The arguments of Lightning's Trainer, and two keys of cemt's own."""

    accelerator: str = "cpu"
    devices: Any = 1  # GPUs, or CPU processes, on each node
    num_nodes: int = 1
    max_epochs: int = 30
    # Trainer's other arguments, as they were given.
    other_keys: dict[str, Any] = field(default_factory=dict, metadata=NOT_A_KEY)
    patience: int = 3  # how many validations without a lower loss end a fit; there is one an epoch
    cache_rows: int = 131_072  # the size of the random cache

    def __post_init__(self) -> None:
        if self.max_epochs != -1:  # which is Lightning's "no limit"
            check_range("trainer.max_epochs", self.max_epochs, 1)
        for key in "num_nodes", "patience", "cache_rows":
            check_range(f"trainer.{key}", getattr(self, key), 1)


@dataclass
class Extraction:
    """Splitting the extraction of features among jobs."""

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
    """All the settings of a run."""

    data: Data = MISSING
    resources: ResourceFiles = field(default_factory=ResourceFiles)
    level: Any = MISSING  # a level, a list of levels, `both` or `all`
    correctness: Correctness = field(default_factory=Correctness)
    features: Features = field(default_factory=Features)
    model: ModelConfig = MISSING
    planted: PlantedErrors = field(default_factory=PlantedErrors)
    trainer: TrainerConfig = field(default_factory=TrainerConfig)
    logger: dict[str, Any] = field(default_factory=dict)  # a Lightning logger's `_target_` and arguments
    callbacks: dict[str, Any] = field(default_factory=dict)  # the same for each callback, under any name
    plugins: Any = None  # the modules to import
    extraction: Extraction = field(default_factory=Extraction)
    study: bool = False  # whether the paper's tables and figures are made too
    study_word_features: str = "all"  # or `paper`, for its own 17
    device: str = MISSING
    seed: int = MISSING
    cache_dir: str = MISSING

    def __post_init__(self) -> None:
        for level in as_strings(self.level) or [""]:
            check_choice("level", level, (*_LEVEL_GROUPS, *LEVELS))
        for level in LEVELS:
            check_choice(f"correctness.{level}.measure", self.measure(level), MEASURES[level])
        check_choice("device", self.device, ("auto", "cpu", "cuda"))
        check_choice("study_word_features", self.study_word_features, ("all", "paper"))
        check_range("seed", self.seed, 0, 2**32 - 1)
        if self.study and self.features.group != "all":
            raise InputError("experiment=paper compares the groups itself. Narrow it with features.exclude.")
        if self.trains_network and (self.study or self.extraction.only or self.resources.network):
            raise InputError(
                "model=encoder trains the network that its features come from, so it goes with none of "
                "experiment=paper, extraction=only and resources.network. "
                "To go on from a trained network, give model.from."
            )
        self.plugins = as_strings(self.plugins)
        self.callbacks = {name: keys for name, keys in self.callbacks.items() if keys is not None}
        for name, keys in self.callbacks.items():
            if not isinstance(keys, dict) or "_target_" not in keys:
                raise InputError(f"callbacks.{name} needs a class: +callbacks.{name}._target_=my_module.Mine")

    @property
    def levels(self) -> tuple[str, ...]:
        """The levels that are asked for, in the order of `LEVELS`."""
        named = {level for name in as_strings(self.level) for level in _LEVEL_GROUPS.get(name, [name])}
        return tuple(level for level in LEVELS if level in named)

    @property
    def trains_network(self) -> bool:
        """Whether the model is a network over an encoder, which is trained before features are made."""
        return isinstance(self.model, EncoderConfig)

    @property
    def pools_words(self) -> bool:
        """Whether the sentence model reads the word model's probabilities."""
        return getattr(self.model, "pool_words", False)

    @property
    def input_files(self) -> list[File]:
        """The user's files that the run reads."""
        files = [
            file
            for corpus in self.data.corpora().values()
            for split, split_files in corpus.files().items()
            for file in [*split_files.paths, *corpus.judgements(split).paths]
        ]
        return [*files, *self.resources.bitext, *filter(None, [self.resources.lm])]

    def ignored(self, keys: Iterable[str]) -> list[str]:
        """Return those of the keys that the chosen model does not read. The study trains every kind."""
        model = self.model
        unread = {f"model.{key}" for key in model.other_keys}
        unread |= set() if model.is_network else {"trainer.max_epochs", "trainer.patience"}
        if isinstance(model, EncoderConfig):
            unread |= {"planted.kinds", *(f"model.{key}" for key in model.SHAPE_KEYS if model.start)}
        elif not model.has_detectors:
            unread |= {"planted.share", "planted.kinds"}
        unread |= {"model.label_smoothing"} if getattr(model, "regression", False) else set()
        return [key for key in keys if key in unread and not self.study]

    def measure(self, level: str) -> str:
        """Return the name of the measure that labels a level."""
        return getattr(self.correctness, level).measure
