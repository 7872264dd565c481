"""What every vendor's response is turned into."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from cemt.corpus.formats.jsonl import Record

STREAMED = (
    "this is a chunk of a streamed response, or one that has not finished. "
    "Save whole responses: turn streaming off, or save the final response that the SDK puts together."
)


class Problem(Enum):
    """What went wrong with a choice. The value is the warning."""

    FAILED = "a request failed. Each such request counts as an empty translation."
    REFUSED = "the model refused a request. Each refusal counts as an empty translation."
    FILTERED = "a content filter stopped a response. Each such response counts as an empty translation."
    NO_ANSWER = "a response holds no translation. Each such response counts as an empty translation."
    CUT_OFF = "a translation was cut off at the limit on tokens. Each such one gets a critical finding."

    @property
    def keeps_text(self) -> bool:
        """Whether the choice's text is still read."""
        return self is Problem.CUT_OFF


class Choice(NamedTuple):
    """One translation as the vendor gave it."""

    text: str = ""
    # Objects with `token`, `logprob` and perhaps `bytes`, as in OpenAI's chat completions; not yet checked
    logprobs: Any = None
    problem: Problem | None = None
    verbatim: bool = False  # whether the text is all translation, with no reasoning or padding to remove


class Translations(NamedTuple):
    """The N-best list of one source."""

    choices: Sequence[Choice]
    source: str | None = None  # where the response repeats it

    @classmethod
    def missing(cls, problem: Problem) -> "Translations":
        """A list of one empty translation, for a request that gave none."""
        return cls([Choice(problem=problem)])


def field(record: Record, name: str) -> Any:
    """A field by its snake_case name, as Google's SDKs write it, or in camelCase, as its REST APIs do."""
    if name in record:
        return record[name]
    first, *others = name.split("_")
    return record.get(first + "".join(map(str.capitalize, others)))


def by_index(choices: list[Record]) -> list[Record]:
    """The choices in the order of their `index`."""
    return sorted(choices, key=lambda choice: choice.get("index") or 0)


def text_of(content: str | list[Any] | None) -> str:
    """The text of a message's content, which is a string or a list of typed parts."""
    if not isinstance(content, list):
        return "" if content is None else content
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    return "".join(part["text"] or "" for part in parts if part.get("type") in (None, "text", "output_text"))
