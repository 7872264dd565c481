"""A trained model, and saving it as a folder of JSON, safetensors and Arrow files with a format version."""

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
from cemt.models.head import Head
from cemt.models.head_kinds import HEADS, choose_heads
from cemt.models.origin import fingerprints, languages_of
from cemt.models.requirements import check_plug_in_features, plug_in_features
from cemt.neural.encoder_model import EncoderModel
from cemt.ready_made import model_folder
from cemt.resources import Encoder, Resources
from cemt.resources.integrity import check_resources
from cemt.saved import FolderKind, SavedFolder

MODEL = FolderKind("model", 5, "the `model` folder of a run")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """All that scoring needs: the heads, and the resources and settings that their features depend on."""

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
        """The head that reads the most. All heads have its levels, and its kind of output."""
        return next(iter(self.heads.values()))

    @property
    def reads_lists(self) -> bool:
        """Whether any head reads N-best lists."""
        return any(HEADS[name].reads_lists for name in self.heads)

    def only(self, head: str) -> "Model":
        """Return the model with one head alone."""
        if head not in self.heads:
            raise InputError(f"The model has no head {head!r}. Choose one of {', '.join(self.heads)}.")
        return replace(self, heads={head: self.heads[head]})

    def has_seen(self, batch: Batch) -> np.ndarray:
        """Return a mask of the lists that it was trained on, and so is too sure of."""
        hashes = fingerprints(batch)
        nearest = self.trained_on.take(self.trained_on.searchsorted(hashes), mode="clip")
        return (nearest == hashes) & ~batch.sourceless

    def cannot_judge(self, batch: Batch) -> np.ndarray:
        """Return a mask of the lists that get no output: not translated, or with no source to read."""
        return batch.untranslated | batch.sourceless & ("source" in self.inputs.present)

    def choose(self, batch: Batch, *, whole: bool = False) -> np.ndarray:
        """Return, for each hypothesis, the index of the head that judges it.

        A head for lists reads up to twice as many hypotheses as training had. Later ones are judged alone,
        unless the list must stay `whole`.
        """
        used = {name: head.used for name, head in self.heads.items()}
        chosen = choose_heads(used, self.inputs, batch)
        if (chosen < 0).any():
            plainest = list(used)[-1]
            if "source" in used[plainest] and batch.source is None:
                raise InputError("The model was trained with the source text. Give it with --source.")
            raise InputError(
                f"The input {self.inputs.lack(batch, used[plainest], chosen < 0)}, so the head {plainest} "
                "cannot read it. Give input as in training, or use a model with a head that needs no scores."
            )
        chosen, most = batch.lists.spread(chosen), self.inputs.longest_read
        if not whole and (late := batch.lists.positions >= most).any():
            singles = {name: inputs for name, inputs in used.items() if not HEADS[name].reads_lists}
            alone = batch.lists.spread(choose_heads(singles, self.inputs, batch))[late]
            if (alone < 0).any():
                raise InputError(
                    f"The model was trained on lists of up to {self.inputs.longest} hypotheses, but this "
                    f"input has one of {batch.lists.lengths.max()}. Cut them with --top {most}."
                )
            chosen[late] = len(used) - len(singles) + alone
        return chosen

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
            "plugin_features": plug_in_features(
                feature for head in self.heads.values() for feature in head.all_features
            ),
            "heads": {name: head.describe() for name, head in self.heads.items()},
        }
        if encoder := self.resources.encoder:
            description["encoder"] = encoder.describe()
        if network := self.resources.network:
            description["network"] = network.describe()
        with MODEL.saving(folder, description) as temporary:
            if network:
                (temporary / "network.safetensors").write_bytes(safetensors.numpy.save(network.weights))
            (temporary / "weights.safetensors").write_bytes(
                safetensors.numpy.save(tensors | {"trained_on": self.trained_on})
            )
            if arrays := self.resources.to_arrays():
                save_arrays(temporary / "resources.arrow", arrays)
            if self.nist_weights:
                save_arrays(temporary / "nist.arrow", self.nist_weights.to_arrays())

    @classmethod
    def load(cls, folder: File, device: str = "cpu") -> "Model":
        """Open a saved folder, or a ready-made model by its name. The device is for its encoder, if any."""
        return MODEL.load(model_folder(folder), partial(cls._read, device=device))

    @classmethod
    def _read(cls, folder: SavedFolder, device: str) -> "Model":
        description, checked = _migrated(folder.description), folder.checked
        tokenizer = Tokenizer(**description["tokenizer"])
        inputs = Inputs(**description["inputs"] | {"present": frozenset(description["inputs"]["present"])})
        check_plug_in_features(description["plugin_features"], inputs.score_names)
        tensors = writable(safetensors.numpy.load(checked("weights.safetensors").read_bytes()))
        heads = {
            name: Head.restore(inputs.without(HEADS[name].absent), head, unprefixed(tensors, name))
            for name, head in description["heads"].items()
        }
        arrays, counts = (
            writable(map_arrays(checked(name))) if name in folder else {}
            for name in ("resources.arrow", "nist.arrow")
        )
        resources = Resources.from_arrays(arrays, tokenizer)
        if named := description.get("encoder"):
            resources = replace(resources, encoder=Encoder.restore(named, tokenizer, device))
        if named := description.get("network"):
            weights = safetensors.numpy.load(checked("network.safetensors").read_bytes())
            resources = replace(resources, network=EncoderModel.restore(named, weights, tokenizer, device))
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
    """Return a description of any released format as the current format has it."""
    if description["format"] < 2 and (sentence := description["correctness"].get("sentence")):
        sentence["conventions"] = {"by_script": False, "unescape": True, "invisible_count": True}
    if description["format"] < 4:
        description["plugin_features"] = []
    return description
