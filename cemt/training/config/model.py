"""The keys under `model`. Each kind of model has a schema of its own, which its YAML file names."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar, cast

from omegaconf import MISSING, OmegaConf

from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.planting import ALL_KINDS
from cemt.training.config.values import NOT_A_KEY, as_strings, check_choice, check_range

M = TypeVar("M", bound="ModelConfig")

OPTIMIZERS = {"adam": "torch.optim.Adam", "adamw": "torch.optim.AdamW", "sgd": "torch.optim.SGD"}


@dataclass(eq=False)
class ModelConfig:
    """The keys that every model has."""

    kind: str = MISSING  # its name in messages and tables
    learner: str = MISSING  # the dotted name of the function that fits it
    heads: str = "all"  # or `richest`, for input like the training data alone
    # Those that were given for other kinds of model.
    other_keys: dict[str, Any] = field(default_factory=dict, metadata=NOT_A_KEY)

    is_network: ClassVar[bool] = False  # Only networks take bags and vectors, and read the trainer's keys.
    has_detectors: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_choice("model.heads", self.heads, ("all", "richest"))

    def as_kind(self, schema: type[M], **fixed: Any) -> M:
        """Return the settings of another kind of model, with those of these keys that it has too."""
        names = {key.name for key in fields(schema)} - {"kind", "learner", "other_keys"}
        keys = {name: value for name, value in {**vars(self), **self.other_keys}.items() if name in names}
        return cast(M, OmegaConf.to_object(OmegaConf.merge(schema, keys, fixed)))


@dataclass(eq=False)
class DirectConfig(ModelConfig):
    """One feature as the score."""

    kind: str = "direct"
    learner: str = "cemt.training.learners.simple.learn_single_feature"

    has_detectors: ClassVar[bool] = False


@dataclass(eq=False)
class NaiveBayesConfig(ModelConfig):
    """The paper's Naive Bayes."""

    kind: str = "naive_bayes"
    learner: str = "cemt.training.learners.simple.learn_naive_bayes"
    bins: int = 20
    discount: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("model.bins", self.bins, 2, 1000)
        check_range("model.discount", self.discount, 0.001, 0.999)


@dataclass(eq=False)
class GradientConfig(ModelConfig):
    """The keys of the models that Lightning trains."""

    regression: bool = False  # whether sentences get their score predicted, and not whether they are correct
    optimizer: Any = "adam"  # a key of OPTIMIZERS, or a `_target_` with its arguments
    scheduler: Any = None  # a `_target_` with its arguments

    is_network: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not _has_target(self.optimizer):
            check_choice("model.optimizer", str(self.optimizer), [*OPTIMIZERS, "{_target_: …}"])
        if self.scheduler is not None and not _has_target(self.scheduler):
            raise InputError("model.scheduler needs a class, as in +model.scheduler._target_=my_module.Mine.")


@dataclass(eq=False)
class MLPConfig(GradientConfig):
    """An MLP at each level."""

    kind: str = "mlp"
    learner: str = "cemt.training.learners.networks.learn_networks"
    hidden: int = 20
    learning_rate: float = 0.01
    batch_size: int | None = None  # in rows, of all ranks together
    batches_per_epoch: int = 24  # sets the batch size if that is not given, within 64 and 8,192 rows
    regularisation: float = 1.0  # scales the L2 penalty, which also falls as the sources grow in number
    label_smoothing: float = 0.3  # for sentences, in standard deviations of the score; 0 trains on 0s and 1s
    pool_words: bool = True  # whether a sentence network also sees the word model's probabilities

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("model.hidden", self.hidden, 0)
        check_range("model.learning_rate", self.learning_rate, 1e-8, 10)
        check_range("model.regularisation", self.regularisation, 0)
        check_range("model.label_smoothing", self.label_smoothing, 0, 2)
        check_range("model.batch_size", self.batch_size, 1)
        check_range("model.batches_per_epoch", self.batches_per_epoch, 1)

    def network_at(self, level: str) -> dict[str, Any] | None:
        """Return the `_target_` and arguments of a level's network, or None if it is the MLP."""
        return None


@dataclass(eq=False)
class NetworkConfig(MLPConfig):
    """Any `torch.nn.Module` that is laid out as `cemt.models.networks` says."""

    kind: str = "custom"
    network: dict[str, Any] = field(default_factory=dict)  # a `_target_`, with its arguments but for `inputs`
    levels: Any = field(default_factory=lambda: list(LEVELS))  # those that get it; the others get the MLP

    def __post_init__(self) -> None:
        super().__post_init__()
        if not _has_target(self.network):
            raise InputError(f"model={self.kind} needs a class, as in +model.network._target_=my_module.Net.")
        arguments = {key: value for key, value in self.network.items() if key != "_target_"}
        if "inputs" in arguments or "_target_" in repr(arguments):
            raise InputError(
                "model.network takes no `inputs`, which cemt gives, and no second `_target_`: its arguments "
                "are saved with the model, as numbers, strings and lists. Build the rest in the class."
            )
        self.levels = as_strings(self.levels)
        for level in self.levels:
            check_choice("model.levels", level, LEVELS)

    def network_at(self, level: str) -> dict[str, Any] | None:
        return self.network if level in self.levels else None


# `from` is a keyword, so no class statement can declare this key.
_FromKey: Any = dataclass(eq=False)(
    type(
        "_FromKey",
        (),
        {"__annotations__": {"from": str | None}, "from": field(default=None, init=False, repr=False)},
    )
)
# By kind, the share of the correct translations that get that error, if they allow it.
_PLANTED = {
    "other_line": 0.1,
    "half_missing": 0.08,
    "dropped_span": 0.15,
    "added_span": 0.1,
    "replaced_word": 0.1,
    "replaced_name": 0.25,
    "changed_number": 0.1,
    "lost_negation": 1.0,
    "added_negation": 0.25,
    "opposite_word": 0.5,
    "fitting_word": 0.35,
    "dropped_word": 0.6,
    "added_word": 0.35,
    "foreign_word": 0.12,
    "shuffled": 0.05,
}


@dataclass(eq=False)
class EncoderConfig(_FromKey, GradientConfig):
    """A network over a pretrained multilingual encoder. `from` names a saved one to go on from."""

    kind: str = "encoder"
    learner: str = "cemt.training.learners.encoder.learn_over_network"
    encoder: str = "sentence-transformers/LaBSE"  # on the Hugging Face hub, or a folder
    revision: str | None = None  # a commit on the hub; by default the latest
    layers: list[int] | None = None  # whose states are compared; by default at 1/2 and 3/4 of the depth
    hidden: int = 128
    depth: int = 2
    word_share: float = 0.0  # how much of a sentence's quality is taken from its words
    dropout: float = 0.15
    tuning: str = "frozen"  # or `adapters`, or `whole`
    adapted_layers: int = 3  # up to the last of `layers`
    adapter_rank: int = 16
    optimizer: Any = "adamw"
    learning_rate: float | None = None  # by default a lower one with `from`
    encoder_learning_rate: float = 2e-5  # for the encoder's own weights, under `whole`
    batch_pieces: int = 2048  # of all ranks together
    planted: dict[str, float] = field(default_factory=_PLANTED.copy)
    planted_sentences: int = 12_000  # the most correct translations that errors are planted in
    phrase_share: float = 0.7  # of those, the share that a short phrase is taken from as well

    has_detectors: ClassVar[bool] = False  # The network learns the planted errors itself.
    # A saved network has its own.
    SHAPE_KEYS: ClassVar = "encoder", "revision", "layers", "hidden", "depth", "word_share"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("model.tuning", self.tuning, ("frozen", "adapters", "whole"))
        for key in "hidden", "depth", "adapted_layers", "adapter_rank", "batch_pieces":
            check_range(f"model.{key}", getattr(self, key), 1)
        if self.hidden % 4:
            raise InputError(
                f"model.hidden must be a multiple of 4, the heads of attention, not {self.hidden}."
            )
        for key in "learning_rate", "encoder_learning_rate":
            check_range(f"model.{key}", getattr(self, key), 1e-8, 10)
        for key in "word_share", "dropout", "phrase_share":
            check_range(f"model.{key}", getattr(self, key), 0, 1)
        check_range("model.planted_sentences", self.planted_sentences, 0)
        self.layers = sorted(set(self.layers or ())) or None
        for layer in self.layers or ():
            check_range("model.layers", layer, 0)
        for kind, share in self.planted.items():
            check_choice("A kind under model.planted", kind, ALL_KINDS)
            check_range(f"model.planted.{kind}", share, 0, 1)

    @property
    def start(self) -> str | None:
        """The value of `from`."""
        return getattr(self, "from")


def _has_target(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("_target_"), str)


# By the name that a YAML file under conf/model has in its `defaults`.
MODEL_SCHEMAS: dict[str, type[ModelConfig]] = {
    "direct_schema": DirectConfig,
    "naive_bayes_schema": NaiveBayesConfig,
    "mlp_schema": MLPConfig,
    "network_schema": NetworkConfig,
    "encoder_schema": EncoderConfig,
}
MODEL_KEYS = {key.name for schema in MODEL_SCHEMAS.values() for key in fields(schema)}
