"""Reasoning that a model writes into its text, ahead of the answer."""

import re

_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "[THINK]": "[/THINK]",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
}
CLOSING_TAGS = tuple(_TAGS.values())
_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, _TAGS))})")
# A chat template may put the opening tag into the prompt. A tag between words or quotes is text.
_LONE_CLOSING = re.compile(r"""(?<![ `'"(«„“‘])</think>|</think>(?=[\n\w])""")


def without_reasoning(text: str) -> str:
    """The text after any reasoning at its start. Reasoning that never ends leaves nothing."""
    start = 0
    if (closing := _LONE_CLOSING.search(text)) and "<think>" not in text[: closing.start()]:
        start = closing.end()
    while opening := _OPENING.match(text, start):
        tag = _TAGS[opening[1]]
        if (end := text.find(tag, opening.end())) < 0:
            return ""
        start = end + len(tag)
    return text[start:]
