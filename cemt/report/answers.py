"""The opening of a report: what the model is good for and what it misses, in words."""

from collections.abc import Mapping
from typing import Any

from cemt.levels import LEVELS
from cemt.report.cells import defined

_OFTEN = 0.25  # A planted error that passes so often is missed. One that goes unseen passes half the time.
_MEASURES = {  # what a definition of "correct" may name
    "werg": "WERg is the share of words to change to reach the reference translation.",
    "hter": "HTER is the share of words that a post-editor changed.",
    "ter": "TER is the share of words to change or move to reach the reference translation.",
    "chrf": "chrF is the overlap in characters with the reference translation, from 0 to 100.",
    **dict.fromkeys(
        ("bleu", "word_bleu", "nist"), "That score is the overlap in phrases with the reference translation."
    ),
}


def answers(metrics: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a question and its answer for each use that the figures speak of."""
    found: list[tuple[str, str]] = []
    for level, figures in metrics.items():
        if "acceptance" in figures["top"]:
            found.insert(0, ("How much can be accepted without review?", _accepting(figures)))
        elif defined(figures["top"].get("iroc")):
            found.append(
                (
                    f"Does it find the wrong {LEVELS[level].noun}s?",
                    _marking(figures["top"], LEVELS[level].noun),
                )
            )
    if kinds := metrics.get("sentence", {}).get("planted", {}).get("kinds"):
        found.append(("What does it miss?", _missing(list(kinds.values()))))
    return found


def _accepting(figures: Mapping[str, Any]) -> str:
    top = figures["top"]
    test, definition = top["acceptance"], figures["correctness"]["definition"]
    if not defined(top.get("iroc")) or not test["shares"]:
        return f"The {test['sentences']:,} held-out sentences cannot tell. Test on a few hundred."
    start = f"{definition} Of {test['sentences']:,} held-out translations, {test['correct_rate']:.0%} are."
    start = f"{start} {_MEASURES.get(figures['correctness']['measure'], '')}".rstrip()
    lowest_iroc = top["intervals"]["iroc"][0]
    if not defined(lowest_iroc) or lowest_iroc <= 0.5:
        return f"{start} The model's surest ones are not clearly better, so do not filter by it yet."
    row = min(test["shares"], key=lambda row: abs(row["accepted"] - 0.25))
    bounds = [
        f"{bound['accepted']:.0%} at a precision of {bound['precision']:.0%}"
        for bound in test["bounds"]
        if bound["precision"] > test["correct_rate"]
    ]
    lowest = max(test["correct_rate"], 0.7)
    promise = (
        f"Allowing for chance, this test supports accepting {', or '.join(bounds)}."
        if bounds
        else f"Allowing for chance, that is too little to promise a precision above {lowest:.0%}."
    )
    return (
        f"{start} Among the {row['accepted']:.0%} that the model is surest of, "
        f"{row['precision']:.0%} are correct: that share is the precision. {promise}"
    )


def _marking(top: Mapping[str, Any], noun: str) -> str:
    marks = top["marking"]
    if not marks["marked"]:
        return f"It marks no {noun} as doubtful, though {1 - top['correct_rate']:.0%} are wrong."
    return (
        f"It marks {marks['marked']:.0%} of the {noun}s as doubtful. Of those, {marks['precision']:.0%} are "
        f"wrong, against {1 - top['correct_rate']:.0%} of all. "
        f"The marks catch {marks['recall']:.0%} of the wrong {noun}s."
    )


def _missing(kinds: list[Mapping[str, Any]]) -> str:
    missed = sorted(
        (kind for kind in kinds if kind["accepted"] >= _OFTEN), key=lambda kind: -kind["accepted"]
    )
    start = (
        "Errors were planted in held-out translations, and a filter was set to accept half of the real ones."
    )
    if not missed:
        return f"{start} It accepted under {_OFTEN:.0%} of each kind. Real errors may be subtler."
    listed = "; ".join(
        f"{kind['error']} ({round(kind['accepted'] * kind['sentences'])} of {kind['sentences']})"
        for kind in missed
    )
    return f"{start} These often passed it: {listed}. Where half pass, the model does not see the error."
