"""Turning a response's choices into scored hypotheses."""

from collections.abc import Sequence

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.jsonl import Record
from cemt.corpus.formats.responses.choice import Choice, Problem
from cemt.corpus.formats.responses.reasoning import without_reasoning
from cemt.corpus.formats.responses.tokens import UNLIKELY, Scored, answer_tokens

_LOGPROBS = r'"(logprob|log_probability|logProbability)"\s*:|"token_logprobs"\s*:\s*\['
_UNSCORED = (
    "a response has no log-probabilities, or none that fit its text. Each such list is read without scores."
)


def answer_of(choice: Choice) -> str:
    """The translation in a choice: nothing if it failed, and no reasoning."""
    if choice.problem and not choice.problem.keeps_text:
        return ""
    return choice.text if choice.verbatim else without_reasoning(choice.text).strip()


class HypothesisMaker:
    """Makes the hypotheses of a file's lists, and warns of what is wrong with them."""

    def __init__(self, file: Input) -> None:
        self.file = file
        self.file_has_scores = file.shows(_LOGPROBS)

    def __call__(self, choices: Sequence[Choice], line: int) -> list[Record]:
        """One hypothesis for each choice. They have scores if every translation among them has."""
        texts = [self._text(choice, line) for choice in choices]
        scored = {n: answer_tokens(choices[n].logprobs, text) for n, text in enumerate(texts) if text}
        usable = {n: tokens for n, tokens in scored.items() if tokens}
        self.file_has_scores |= any(choices[n].logprobs for n in scored)
        if len(usable) < len(scored) and self.file_has_scores:
            self.file.warn_once(line, _UNSCORED)
        hypotheses: list[Record] = [
            {"text": text, "cut_off": choice.problem is Problem.CUT_OFF}
            for text, choice in zip(texts, choices, strict=True)
        ]
        # A list without any translation is scored as the file is, so that a failure does not stop training.
        if len(usable) < len(scored) or not self.file_has_scores:
            return hypotheses
        # An empty translation is one end token, far less likely than the worst real translation.
        empty: Scored = [""], [min((sum(values) for _, values in usable.values()), default=0) + UNLIKELY]
        return [hypothesis | _scores(*usable.get(n, empty)) for n, hypothesis in enumerate(hypotheses)]

    def _text(self, choice: Choice, line: int) -> str:
        text = answer_of(choice)
        if choice.problem:
            self.file.warn_once(line, choice.problem.value)
        elif not text and not choice.verbatim:
            self.file.warn_once(line, Problem.NO_ANSWER.value)
        if text and text.strip() != choice.text.strip():
            self.file.warn_once(line, "a response has reasoning before its translation. It is left out.")
        return text


def _scores(tokens: list[str], logprobs: list[float]) -> Record:
    return {"tokens": tokens, "token_logprobs": logprobs, "score": sum(logprobs)}
