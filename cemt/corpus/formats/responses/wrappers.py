"""Taking a response out of a batch's result or a caller's record, and telling whose it is."""

import re
from typing import Any, Protocol

from cemt.corpus.formats.jsonl import KNOWN_JSON, Record
from cemt.corpus.formats.responses import anthropic, deepl, gemini, google, ollama, openai
from cemt.corpus.formats.responses.choice import STREAMED, Translations
from cemt.errors import InputError


class Vendor(Protocol):
    """A module that knows one vendor's layout. The package's docstring says what its functions do."""

    def matches(self, body: Record) -> bool: ...

    def translations(self, body: Record) -> list[Translations]: ...


_VENDORS: list[Vendor] = [openai, anthropic, gemini, ollama, deepl, google]
_WRAPPERS = "response", "body", "result", "message", "data"
_EVENT = re.compile(r"response\.|message_(start|delta|stop)|content_block_")


def unwrap(record: Record) -> tuple[Vendor, Record] | None:
    """The response in a record and its vendor, or None if the request failed."""
    body: Any = record
    while isinstance(body, dict):
        if _EVENT.match(str(body.get("type"))):
            raise InputError(STREAMED)
        if _reports_failure(body):
            return None
        if vendor := next((vendor for vendor in _VENDORS if vendor.matches(body)), None):
            return vendor, body
        inner = next((body[name] for name in _WRAPPERS if isinstance(body.get(name), dict)), None)
        # DeepL's and vLLM's errors are a bare message.
        if not inner and (isinstance(body.get("message"), str) or body.get("response", True) in (None, {})):
            return None
        body = inner
    if isinstance(record, dict) and record.keys() & {"url", "params", "request"}:
        raise InputError("this is a request, and holds no response. Give the file of the batch's results.")
    raise InputError(f"this is no response of a known layout. {KNOWN_JSON}")


def _reports_failure(body: Record) -> bool:
    return bool(
        body.get("error")
        or body.get("status_code", 200) != 200  # in OpenAI's batches
        or body.get("type") in ("errored", "canceled", "expired")  # in Anthropic's
        or ("processed_time" in body and body.get("status"))  # in Vertex AI's
    )


def key_of(record: Record) -> Any:
    """The id that the caller gave the request, or None."""
    holders = [holder for holder in (record, record.get("metadata")) if isinstance(holder, dict)]
    return next((holder[name] for holder in holders for name in ("custom_id", "key") if name in holder), None)
