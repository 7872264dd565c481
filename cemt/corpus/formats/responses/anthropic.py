"""Anthropic's Messages API. It gives one choice, and no log-probabilities."""

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import Choice, Problem, Translations, text_of

PATTERN = r'"stop_reason"\s*:|"type"\s*:\s*"message"'
BATCH_PATTERN = r'"type"\s*:\s*"(succeeded|errored|canceled|expired)"'

_STOP_REASONS = {
    "max_tokens": Problem.CUT_OFF,
    "model_context_window_exceeded": Problem.CUT_OFF,
    "pause_turn": Problem.NO_ANSWER,
    "tool_use": Problem.NO_ANSWER,
    "refusal": Problem.REFUSED,
    "schema_enforcement_failed": Problem.FAILED,
}


def matches(body: Record) -> bool:
    """Whether the object is a response of the Messages API."""
    return "content" in body and ("stop_reason" in body or body.get("type") == "message")


def translations(body: Record) -> list[Translations]:
    """The response's one list, with a choice for each translation."""
    problem = _STOP_REASONS.get(body.get("stop_reason") or "")
    return [Translations([Choice(text_of(body["content"]), problem=problem)])]
