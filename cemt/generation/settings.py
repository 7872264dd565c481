"""The settings of a search or of sampling."""

from dataclasses import dataclass
from numbers import Integral

from cemt.errors import InputError

DEFAULT_BEAMS = 5


@dataclass(frozen=True)
class Settings:
    """The options of `cemt generate`.

    Attributes:
        beams, samples: how many hypotheses a list has, by beam search or by sampling.
        source_language, target_language: the model's codes if it has any, and otherwise names.
        prompt: holds `{source}`, and perhaps `{source_language}` and `{target_language}`.
        length_penalty: a score is the log-probability over the length to this power.
        max_new_tokens: by default three times the source's tokens, plus 30.
        batch_tokens: a batch's hypotheses times the tokens of its longest input.
    """

    beams: int | None = None
    samples: int | None = None
    source_language: str | None = None
    target_language: str | None = None
    prompt: str | None = None
    temperature: float = 1.0
    top_p: float = 1.0
    seed: int = 0
    length_penalty: float = 0.0
    max_new_tokens: int | None = None
    batch_tokens: int | None = None

    def __post_init__(self) -> None:
        for name in "beams", "samples", "max_new_tokens", "batch_tokens":
            if (value := getattr(self, name)) is not None and not (
                isinstance(value, Integral) and int(value) > 0
            ):
                raise InputError(f"--{name.replace('_', '-')} must be a whole number from 1, not {value!r}.")
        if self.beams and self.samples:
            raise InputError("Give --beams or --samples, not both.")
        if not (0 < self.temperature <= 100 and 0 < self.top_p <= 1):
            raise InputError(
                "--temperature must be above 0 and at most 100, and --top-p above 0 and at most 1."
            )
        if not self.samples and (self.temperature, self.top_p) != (1, 1):
            raise InputError("--temperature and --top-p are for sampling. Give --samples too.")
        if not abs(self.length_penalty) <= 5:
            raise InputError("--length-penalty must be from -5 to 5. Usual values are from 0 to 1.")
        if self.prompt is not None and "{source}" not in self.prompt:
            raise InputError("--prompt must hold {source}, as in 'translate French to English: {source}'.")

    @property
    def list_size(self) -> int:
        """The number of hypotheses for each source."""
        return self.samples or self.beams or DEFAULT_BEAMS
