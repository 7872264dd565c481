"""Gemini's `generateContent`, from the Gemini API or Vertex AI."""

from typing import Any

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import STREAMED, Choice, Problem, Translations, by_index, field
from cemt.errors import InputError

PATTERN = r'"(candidates|prompt_?[fF]eedback|inlined_?[rR]esponses|processed_time)"\s*:'
# The results in a file have keys or Vertex AI's time stamps. Those inside a job are in order already.
BATCH_PATTERNS = r'"(key|processed_time)"\s*:', r'"response"\s*:', r'(?s)\A(?!.*"inlined_?[rR]esponses")'

# The older Python SDK writes a reason's number. Any other reason is a failure.
_FINISH_REASONS: dict[str | int, Problem | None] = {
    **dict.fromkeys(["STOP", 1]),
    **dict.fromkeys(["MAX_TOKENS", 2, "CONTINUATION"], Problem.CUT_OFF),
    **dict.fromkeys(["SAFETY", 3, "RECITATION", 4, "LANGUAGE", 6, "BLOCKLIST", 7], Problem.FILTERED),
    **dict.fromkeys(["PROHIBITED_CONTENT", 8, "SPII", 9, "MODEL_ARMOR"], Problem.FILTERED),
}
# Where a batch job holds its results: in the SDK's object, and in the REST API's operation
_INLINED = [
    ("dest", "inlined_responses"),
    ("response", "inlined_responses", "inlined_responses"),
    ("metadata", "output", "inlined_responses", "inlined_responses"),
]


def matches(body: Record) -> bool:
    """Whether the object is a response of `generateContent`."""
    counted = field(field(body, "usage_metadata") or {}, "total_token_count")  # It may hold nothing else.
    return any(
        value is not None for value in (body.get("candidates"), field(body, "prompt_feedback"), counted)
    )


def translations(body: Record) -> list[Translations]:
    """The response's one list, with a choice for each translation."""
    if candidates := body.get("candidates"):
        return [Translations([_choice(candidate) for candidate in by_index(candidates)])]
    blocked = field(field(body, "prompt_feedback") or {}, "block_reason")
    return [Translations.missing(Problem.FILTERED if blocked else Problem.NO_ANSWER)]


def inlined_results(job: Record) -> list[Record] | None:
    """The results that a batch job holds inline, or None if this is no such job."""
    for path in _INLINED:
        value: Any = job
        for name in path:
            value = field(value, name) if isinstance(value, dict) else None
        if isinstance(value, list):
            return value
    return None


def _choice(candidate: Record) -> Choice:
    reason = field(candidate, "finish_reason")
    if reason in (None, 0, "FINISH_REASON_UNSPECIFIED"):
        raise InputError(STREAMED) if "content" in candidate else KeyError("finishReason")
    parts = (candidate.get("content") or {}).get("parts") or []
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    # Google's JSON leaves out a field that is 0 or empty.
    logprobs = [
        {"token": token.get("token") or "", "logprob": field(token, "log_probability") or 0.0}
        for token in field(field(candidate, "logprobs_result") or {}, "chosen_candidates") or []
    ]
    return Choice(text, logprobs, _FINISH_REASONS.get(reason, Problem.FAILED))
