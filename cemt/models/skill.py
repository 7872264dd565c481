"""Whether held-out sentences show that a model tells right translations from wrong ones."""

import numpy as np

from cemt.models.head import Head, Validation

WHAT_HELPS = (
    "More labelled sentences would help most: a few thousand, with bad translations among them. So would "
    "people's labels in place of references, the system's N-best lists or token scores, or resources.encoder."
)
_NOISE = 1.96  # standard errors
# So few sentences, which also chose the epoch, flatter a weak model. Its probabilities give it away: if they
# are true, they show what NCE it has.
_FEW, _LEAST_NCE = 300, 0.06


def held_out_iroc(validation: Validation) -> tuple[float, float]:
    """Return the IROC of held-out sentences, and the standard error of guessing (Mann-Whitney)."""
    right, wrong = (np.sort(validation.confidence[validation.correct == label]) for label in (1, 0))
    if not (pairs := len(right) * len(wrong)):
        return 0.5, np.inf
    wins = (wrong.searchsorted(right, "left") + wrong.searchsorted(right, "right")).sum() / 2
    return wins / pairs, np.sqrt((len(validation.correct) + 1) / (12 * pairs))


def _entropy(probabilities: np.ndarray) -> float:
    probabilities = np.clip(probabilities, 1e-9, 1 - 1e-9)
    return -float(
        np.mean(probabilities * np.log(probabilities) + (1 - probabilities) * np.log1p(-probabilities))
    )


def lack_of_skill(head: Head, name: str) -> str | None:
    """Return a warning for the user, unless the head's sentence model did clearly better than guessing."""
    if not (validation := head.validation) or not len(validation.correct):
        return None
    iroc, error = held_out_iroc(validation)
    values = validation.confidence
    if iroc - _NOISE * error <= 0.5:
        why = f"an IROC of {iroc:.2f}, which guessing (0.5) can reach by chance"
    elif (
        head.predictors["sentence"].calibration
        and len(values) < _FEW
        and _entropy(values) > (1 - _LEAST_NCE) * _entropy(values.mean())
    ):
        why = "probabilities that vary little: nine in ten lie from {:.2f} to {:.2f}".format(
            *np.quantile(values, [0.05, 0.95])
        )
    else:
        return None
    return (
        f"The {len(values):,} held-out sentences that this model keeps show little or no skill in telling "
        f"right translations from wrong ones: its head {name} has {why}. "
        f"Do not rely on it, unless a larger test has shown more. {WHAT_HELPS}"
    )
