"""OpenAI's chat and text completions, whose layout many servers share, and its Responses API."""

from itertools import chain
from typing import Any

from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import STREAMED, Choice, Problem, Translations, by_index, text_of
from cemt.errors import InputError

PATTERN = r'"choices"\s*:|"object"\s*:\s*"response"|"type"\s*:\s*"(output_text"|response\.)'
BATCH_PATTERN = r'"custom_id"\s*:'

_FINISH_REASONS = {
    "length": Problem.CUT_OFF,
    "model_length": Problem.CUT_OFF,
    "content_filter": Problem.FILTERED,
    "tool_calls": Problem.NO_ANSWER,
    "function_call": Problem.NO_ANSWER,
    "error": Problem.FAILED,
    "abort": Problem.FAILED,
}


def matches(body: Record) -> bool:
    """Whether the object is a completion, or a response of the Responses API."""
    return "choices" in body or body.get("object") == "response" or isinstance(body.get("output"), list)


def translations(body: Record) -> list[Translations]:
    """The response's one list, with a choice for each translation."""
    if "choices" not in body:
        return [Translations([_response(body)])]
    if body.get("object") == "chat.completion.chunk":
        raise InputError(STREAMED)
    choices = [_completion(choice) for choice in by_index(body["choices"] or [])]
    return [Translations(choices) if choices else Translations.missing(Problem.NO_ANSWER)]


def _completion(choice: Record) -> Choice:
    """One choice of a chat or text completion."""
    problem = _FINISH_REASONS.get(choice.get("finish_reason") or "")
    if message := choice.get("message"):
        content = message.get("content")
        if message.get("refusal") or _has_refusal(content):
            problem = Problem.REFUSED
    elif problem and not problem.keeps_text:
        content = None
    elif "delta" in choice or ("text" in choice and choice.get("finish_reason", "stop") is None):
        raise InputError(STREAMED)
    else:
        content = None if "message" in choice else choice["text"]
    return Choice(text_of(content), _logprobs(choice.get("logprobs")), problem)


def _has_refusal(content: Any) -> bool:
    parts = content if isinstance(content, list) else []
    return any(isinstance(part, dict) and part.get("type") == "refusal" for part in parts)


def _logprobs(logprobs: Any) -> Any:
    """The list of a chat completion, or the two lists of a text completion in that layout."""
    if not isinstance(logprobs, dict):
        return logprobs
    tokens, values = logprobs.get("tokens"), logprobs.get("token_logprobs")
    if logprobs.get("content") or not (isinstance(tokens, list) and isinstance(values, list)):
        return logprobs.get("content")
    if len(tokens) != len(values):
        return None
    return [{"token": token, "logprob": value} for token, value in zip(tokens, values, strict=True)]


def _response(body: Record) -> Choice:
    """The answer in a response of the Responses API, without reasoning, commentary and tool calls."""
    status = body.get("status") or "completed"
    problem = None
    if status == "incomplete":
        reason = (body.get("incomplete_details") or {}).get("reason")
        problem = Problem.FILTERED if reason == "content_filter" else Problem.CUT_OFF
    elif status != "completed":
        return Choice(problem=Problem.FAILED)
    messages = [item for item in body["output"] if item["type"] == "message"]
    parts = [part for item in messages if item.get("phase") != "commentary" for part in item["content"]]
    if _has_refusal(parts):
        return Choice(problem=Problem.REFUSED)
    logprobs = [part.get("logprobs") for part in parts if part.get("text")]
    complete = all(isinstance(entries, list) and entries for entries in logprobs)
    return Choice(text_of(parts), list(chain.from_iterable(logprobs)) if complete else None, problem)
