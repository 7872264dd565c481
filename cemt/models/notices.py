"""What scoring says, once, of input that the model may judge less well."""

import logging

import numpy as np

from cemt.console import printable
from cemt.corpus import Batch, Files
from cemt.errors import InputError
from cemt.features.inputs import has_system_inputs
from cemt.models.model import Model
from cemt.models.network import LIMIT
from cemt.models.origin import system_names

_FAR = 0.1  # the share of clipped inputs that earns a warning
_ENOUGH = 10  # sources, to say anything of the input as a whole

log = logging.getLogger("cemt")


class Notices:
    def __init__(self, model: Model, quiet: bool = False) -> None:
        self._model, self._quiet = model, quiet
        self._said: set[str] = set()
        self._lists, self._clipped = 0, 0.0

    def of_systems(self, files: Files) -> None:
        """Training's own systems in another order are refused."""
        names, trained = system_names(files.systems), list(self._model.systems)
        if len(names) == len(trained) and names != trained:
            if sorted(names) == sorted(trained):
                raise InputError(f"Give the systems in the order of training: {', '.join(trained)}.")
            pairs = (f"{file} as {name!r}" for file, name in zip(files.systems, trained, strict=True))
            self._say("systems", f"The systems are taken in the order of training: {', '.join(pairs)}.")

    def of_sources(self, batch: Batch) -> None:
        if len(batch) >= _ENOUGH and self._model.has_seen(batch).mean() > 0.5:
            self._say("sources", "The model was trained on most of these sources, and is too sure of them.")

    def of_scores(self, head: str, batch: Batch) -> None:
        """Where the head that judges the batch leaves them unused."""
        if head == "list" and "systems" in self._model.inputs.present:
            self._say("scores", "A list without one line from each system is judged blind to whose each is.")
        elif head.endswith("+scores") or not has_system_inputs(batch):
            return
        elif scored := self._model.heads.get(f"{head}+scores"):
            why = self._model.inputs.lack(batch, scored.used)
            self._say("scores", f"The system's scores are not used where the input differs: it {why}.")
        else:
            self._say("scores", f"The system's scores are not used: the head {head} takes none.")

    def of_range(self, inputs: np.ndarray, lists: int) -> None:
        """Of a network's standardised inputs over all calls so far, as a few odd sentences say nothing."""
        self._lists += lists
        self._clipped += lists * np.count_nonzero(np.abs(inputs) >= LIMIT) / inputs.size
        if self._lists >= _ENOUGH and self._clipped > _FAR * self._lists:
            what = "These inputs lie far outside the ranges seen in training"
            self._say("range", f"{what}, so probabilities may not hold.")

    def _say(self, topic: str, message: str) -> None:
        if not self._quiet and topic not in self._said:
            self._said.add(topic)
            log.warning(printable(message))
