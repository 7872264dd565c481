"""All that scoring needs, and its folder: JSON, safetensors and Arrow, with a format version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import safetensors.numpy

from cemt.checks import Languages
from cemt.corpus import Batch, Tokenizer
from cemt.errors import InputError
from cemt.features import Inputs
from cemt.files.arrays import map_arrays, prefixed, save_arrays, unprefixed, writable
from cemt.files.paths import File
from cemt.labels import NistWeights
from cemt.models.head import HEADS, Head, choose_heads
from cemt.models.origin import fingerprints, languages_of
from cemt.resources import Encoder, Resources
from cemt.resources.checks import check_resources
from cemt.saved import Kind, Saved

MODEL = Kind("model", 3, "the `model` folder of a run")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    tokenizer: Tokenizer
    top: int | None  # how many hypotheses of each list training kept
    correctness: Mapping[str, Any]  # by level: what counts as correct
    inputs: Inputs  # those of training
    heads: Mapping[str, Head]  # the richest first
    resources: Resources
    nist_weights: NistWeights | None  # if NIST defines correctness
    trained_on: np.ndarray  # the sorted `fingerprints` of the training sentences
    systems: Sequence[str]  # the `system_names` of training's files
    languages: Languages

    @property
    def richest(self) -> Head:
        """All heads have the same levels, and the same kind of output."""
        return next(iter(self.heads.values()))

    @property
    def reads_lists(self) -> bool:
        return any(name.startswith("list") for name in self.heads)

    def only(self, head: str) -> "Model":
        if head not in self.heads:
            raise InputError(f"The model has no head {head!r}. Choose one of {', '.join(self.heads)}.")
        return replace(self, heads={head: self.heads[head]})

    def has_seen(self, batch: Batch) -> np.ndarray:
        """A mask of the lists that it was trained on. It is too sure of those: it knows their references."""
        own = fingerprints(batch)
        return (
            self.trained_on.take(self.trained_on.searchsorted(own), mode="clip") == own
        ) & ~batch.sourceless

    def cannot_judge(self, batch: Batch) -> np.ndarray:
        """A mask of the lists that get no output: the model reads sources, and theirs is blank."""
        return batch.sourceless & ("source" in self.inputs.present)

    def choose(self, batch: Batch, *, whole: bool = False) -> np.ndarray:
        """For each hypothesis, the place of its head.

        A list's head reads up to twice as many hypotheses as training had. Later ones are judged alone,
        unless the list must stay `whole`.
        """
        uses, most = {name: head.used for name, head in self.heads.items()}, self.inputs.longest_read
        if ((places := choose_heads(uses, self.inputs, batch)) < 0).any():
            name, used = list(uses.items())[-1]
            if "source" in used and batch.source is None:
                raise InputError("The model was trained with the source text. Give it with --source.")
            raise InputError(
                f"The input {self.inputs.lack(batch, used, places < 0)}, so the head {name} cannot read it. "
                "Give input as in training, or use a model with a head that needs no scores."
            )
        places = batch.lists.spread(places)
        if not whole and (late := batch.lists.positions >= most).any():
            singles = {name: used for name, used in uses.items() if name.startswith("single")}
            alone = batch.lists.spread(choose_heads(singles, self.inputs, batch))[late]
            if (alone < 0).any():
                raise InputError(
                    f"The model was trained on lists of up to {self.inputs.longest} hypotheses, but this "
                    f"input has one of {batch.lists.lengths.max()}. Cut them with --top {most}."
                )
            places[late] = len(uses) - len(singles) + alone
        return places

    def save(self, folder: File) -> None:
        """Write a new folder, which appears only when whole."""
        tensors = prefixed({name: head.to_arrays() for name, head in self.heads.items()})
        description = {
            "tokenizer": self.tokenizer,
            "top": self.top,
            "correctness": self.correctness,
            "inputs": vars(self.inputs) | {"present": sorted(self.inputs.present)},
            "systems": self.systems,
            "languages": self.languages,
            "heads": {name: head.describe() for name, head in self.heads.items()},
        }
        if encoder := self.resources.encoder:
            description["encoder"] = encoder.describe()
        with MODEL.saving(folder, description) as place:
            (place / "weights.safetensors").write_bytes(
                safetensors.numpy.save(tensors | {"trained_on": self.trained_on})
            )
            if arrays := self.resources.to_arrays():
                save_arrays(place / "resources.arrow", arrays)
            if self.nist_weights:
                save_arrays(place / "nist.arrow", self.nist_weights.to_arrays())

    @classmethod
    def load(cls, folder: File, device: str = "cpu") -> "Model":
        """The device is for an encoder, if it has one."""
        return MODEL.load(folder, partial(cls._read, device=device))

    @classmethod
    def _read(cls, folder: Saved, device: str) -> "Model":
        description, checked = _migrated(folder.description), folder.checked
        saved, tokenizer = description["inputs"], Tokenizer(**description["tokenizer"])
        inputs = Inputs(**saved | {"present": frozenset(saved["present"])})
        tensors = writable(safetensors.numpy.load(checked("weights.safetensors").read_bytes()))
        heads = {
            name: Head.restore(inputs.without(HEADS[name]), own, unprefixed(tensors, name))
            for name, own in description["heads"].items()
        }
        arrays, counts = (
            writable(map_arrays(checked(name))) if name in folder else {}
            for name in ("resources.arrow", "nist.arrow")
        )
        resources = Resources.from_arrays(arrays, tokenizer)
        if named := description.get("encoder"):
            resources = replace(resources, encoder=Encoder.restore(named, tokenizer, device))
        nist = NistWeights.from_arrays(counts) if counts else None
        check_resources(resources, nist)
        top, correctness, systems = (description[key] for key in ("top", "correctness", "systems"))
        languages = (
            Languages(**description["languages"]) if description["format"] > 2 else languages_of(resources)
        )
        trained_on = tensors["trained_on"]
        return cls(
            tokenizer, top, correctness, inputs, heads, resources, nist, trained_on, systems, languages
        )


def _migrated(description: dict[str, Any]) -> dict[str, Any]:
    """A description of any released format, as the current one has it."""
    if description["format"] < 2 and (sentence := description["correctness"].get("sentence")):
        sentence["conventions"] = {"by_script": False, "unescape": True, "invisible_count": True}
    return description
