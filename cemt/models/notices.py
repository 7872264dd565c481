"""What scoring has to say of its input, such as that the model may judge it less well."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from threading import Lock
from typing import TypeVar

import numpy as np

from cemt.checks.identification.tags import code_of
from cemt.checks.identification.whole_input import in_words
from cemt.console import warn
from cemt.corpus import Batch, Files
from cemt.corpus.languages import Languages
from cemt.corpus.subwords import subwords_of
from cemt.errors import InputError
from cemt.features import Feature
from cemt.features.inputs import FROM_SYSTEM, has_system_inputs
from cemt.models.head_kinds import HEADS
from cemt.models.model import Model
from cemt.models.origin import system_names
from cemt.models.predictor import Predictor
from cemt.models.scaler import LIMIT
from cemt.models.skill import lack_of_skill

_FAR = 0.1  # the share of clipped inputs that earns a notice
_ENOUGH = 10  # sources, to say anything of the input as a whole
_CAUSES = {
    "seen": "the model knows these sentences from training",
    "length": "the sentences are much longer or shorter than those of training",
    "pieces": "the text is in subword pieces, which need merging (--subwords)",
    "system": "the system's scores are on another scale, as those of another system or setting are",
    "list": "the lists are unlike those of training, in their length or their variety",
    "text": "the text is in another language or domain than that of training, or is tokenised otherwise",
}
_LOCK = Lock()  # Batches are scored in threads.
_LENGTHS = "source_length", "target_length"

T = TypeVar("T")


class Results(list[T]):
    """A list of results, with the `notices` of the call that gave them."""

    def __init__(self, results: Iterable[T], notices: list[str]) -> None:
        super().__init__(results)
        self.notices = notices


@dataclass
class _History:
    """What all calls of one estimator share, so that a loop neither repeats a notice nor hides a drift."""

    logged: set[str] = field(default_factory=set)
    lists: int = 0
    clipped: float = 0.0  # summed over the lists, the share of the inputs that were


class Notices:
    """The notices of one call or command. Each topic is also logged, once for an estimator."""

    def __init__(self, model: Model, quiet: bool = False, history: _History | None = None) -> None:
        self._model, self._quiet, self._history = model, quiet, history or _History()
        self._messages: dict[str, str] = {}  # by topic
        self._tested_heads: set[str] = set()
        self._sentences = self._seen = self._sourceless = self._untranslated = self._broken = 0

    def for_new_call(self) -> "Notices":
        """Return empty notices that remember what this estimator has logged."""
        return Notices(self._model, self._quiet, self._history)

    def add(self, message: str, topic: str | None = None) -> None:
        """Add a notice, unless its topic has one. By default the message is its own topic."""
        topic = topic or message
        with _LOCK:
            self._messages.setdefault(topic, message)
            if not self._quiet and topic not in self._history.logged:
                self._history.logged.add(topic)
                warn(message)

    def finish(self, shows_figures: bool = True) -> list[str]:
        """Return all the notices, with the counts that only the end of the input shows."""
        of_all = f"of {self._sentences:,} sentences"
        if self._seen:
            what = "The model was trained on the sources of"
            self.add(f"{what} {self._seen:,} {of_all}, and is too sure of those.", "seen")
        if self._sourceless and shows_figures:
            what = f"The source is blank in {self._sourceless:,} {of_all}."
            self.add(f"{what} There is nothing to judge, so they get no figure.", "sourceless")
        if self._untranslated:
            self.add(
                f"The translation is empty in {self._untranslated:,} {of_all}, so they get no figure.",
                "untranslated",
            )
        if self._broken:
            what = (
                f"For {self._broken:,} {of_all}, every hypothesis has a critical finding, the chosen one too."
            )
            self.add(f"{what} `cemt check --all` says why.", "broken")
        return list(self._messages.values())

    def of_systems(self, files: Files) -> None:
        """Note which of training's systems each file stands for. Refuse those systems in another order."""
        names, trained = system_names(files.systems), list(self._model.systems)
        if len(names) == len(trained) and names != trained:
            if sorted(names) == sorted(trained):
                raise InputError(f"Give the systems in the order of training: {', '.join(trained)}.")
            pairs = (f"{file} as {name!r}" for file, name in zip(files.systems, trained, strict=True))
            self.add(f"The systems are taken in the order of training: {', '.join(pairs)}.", "systems")

    def of_languages(self, languages: Languages) -> None:
        """Note it if the caller or the file names other languages than the model's."""
        trained = self._model.languages
        sides = zip(astuple(trained.filled_from(languages)), astuple(languages), strict=True)
        if any(known != named and code_of(known) != code_of(named) for known, named in sides):
            what = f"The model was trained on {in_words(trained)}, and the input is {in_words(languages)}."
            self.add(f"{what} The findings hold, but the probabilities may not.", "languages")

    def of_skill(self, heads: Iterable[str]) -> None:
        """Note it if one of these heads has shown no skill. Each is tested once."""
        for head in heads:
            if head not in self._tested_heads and (message := lack_of_skill(self._model.heads[head], head)):
                self.add(message, "skill")
            self._tested_heads.add(head)

    def of_sources(self, batch: Batch) -> None:
        """Count a batch's sources that were trained on, those that are blank, and those not translated."""
        seen, untranslated = self._model.has_seen(batch), batch.untranslated
        sourceless = self._model.cannot_judge(batch) & ~untranslated
        with _LOCK:
            self._sentences += len(batch)
            self._seen += int(seen.sum())
            self._sourceless += int(sourceless.sum())
            self._untranslated += int(untranslated.sum())

    def of_choices(self, critical: np.ndarray) -> None:
        """Count the selected translations that have a critical finding, given their mask."""
        with _LOCK:
            self._broken += int(critical.sum())

    def of_scores(self, head: str, batch: Batch) -> None:
        """Note it if the head that judges a batch leaves the system's scores unused."""
        kind = HEADS[head]
        if kind.reads_scores:
            return
        with_scores = (
            other
            for name, other in self._model.heads.items()
            if HEADS[name] == replace(kind, reads_scores=True)
        )
        if kind.reads_lists and "systems" in self._model.inputs.present:
            self.add("A list without one line from each system is judged blind to whose each is.", "scores")
        elif not has_system_inputs(batch):
            return
        elif scored := next(with_scores, None):
            why = self._model.inputs.lack(batch, scored.used)
            self.add(f"The system's scores are not used where the input differs: it {why}.", "scores")
        else:
            self.add(f"The system's scores are not used: the head {head} takes none.", "scores")

    def of_range(self, batch: Batch, predictor: Predictor, inputs: np.ndarray) -> None:
        """Note it if a network's standardised inputs lie far outside those of training.

        All calls so far count, as a few odd sentences say nothing.
        """
        shares = dict(zip(predictor.scorer.names, (np.abs(inputs) >= LIMIT).mean(1).tolist(), strict=True))
        # Few features depend on the length, so that counts apart.
        far = max(sum(shares.values()) / len(shares), 2 * _FAR * _odd_length(shares))
        history = self._history
        with _LOCK:
            history.lists += len(batch)
            history.clipped += len(batch) * far
        if far > _FAR and history.lists >= _ENOUGH and history.clipped > _FAR * history.lists:
            seen = self._model.has_seen(batch).mean() > 0.5
            cause = "seen" if seen else _cause(batch, predictor, shares)
            what = "These inputs lie far outside the ranges seen in training, so probabilities may not hold."
            self.add(f"{what} Most likely {_CAUSES[cause]}.", "range")


def _odd_length(shares: dict[str, float]) -> float:
    """Return the share of the rows whose length is far from those of training, on both sides."""
    return min((shares[name] for name in _LENGTHS if name in shares), default=0)


def _cause(batch: Batch, predictor: Predictor, shares: dict[str, float]) -> str:
    """Return the likeliest key of `_CAUSES`, given the share of the rows in which each input was clipped."""
    if subwords_of(batch.texts) != "none":
        return "pieces"
    if _odd_length(shares) > 0.5:
        return "length"
    by_cause: dict[str, list[float]] = {}
    for feature in predictor.features:
        by_cause.setdefault(_cause_of(feature), []).append(shares.get(feature.name, 0))
    # Other text moves every kind of feature, so another cause must stand out.
    return max(by_cause, key=lambda cause: np.mean(by_cause[cause]) * (3 if cause == "text" else 1))


def _cause_of(feature: Feature) -> str:
    needs = feature.family.needs
    return "system" if needs & FROM_SYSTEM else "list" if "list" in needs else "text"
