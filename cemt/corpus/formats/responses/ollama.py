"""Ollama's `/api/chat` and `/api/generate`, which stream their responses by default."""

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import Choice, Problem, Translations
from cemt.errors import InputError

PATTERN = r'"done"\s*:\s*(true|false)'

_MAX_CHUNKS = 1_000_000


def matches(body: Record) -> bool:
    """Whether the object is a response of Ollama, or a chunk of one."""
    return "done" in body and ("message" in body or isinstance(body.get("response", {}), str | None))


def translations(body: Record) -> list[Translations]:
    """The response's one list, with a choice for each translation."""
    problem = Problem.CUT_OFF if body.get("done_reason") == "length" else None
    return [Translations([Choice(_text(body), body.get("logprobs"), problem)])]


def _text(body: Record) -> str:
    return (body["message"].get("content") if "message" in body else body["response"]) or ""


class Stream:
    """Joins the chunks of one streamed response."""

    def __init__(self) -> None:
        self.line: int | None = None  # where the unfinished response starts
        self._texts: list[str] = []
        self._logprobs: list[Record] = []

    def add(self, chunk: Record, line: int) -> Record | None:
        """Take a chunk, and return the whole response if it was the last."""
        self.line = self.line or line
        self._texts.append(_text(chunk))
        self._logprobs += chunk.get("logprobs") or []
        if len(self._texts) > _MAX_CHUNKS:
            raise InputError(f"a response passes the limit of {_MAX_CHUNKS:,} chunks. Turn streaming off.")
        if chunk["done"] is False:
            return None
        response = chunk | {"message": {"content": "".join(self._texts)}, "logprobs": self._logprobs}
        self.clear()
        return response

    def clear(self) -> None:
        """Forget the unfinished response."""
        self.line = None
        self._texts, self._logprobs = [], []
