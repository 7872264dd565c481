"""All that scoring needs, and its folder: JSON, safetensors and Arrow, with a format version."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson
import safetensors.numpy
from safetensors import SafetensorError

from cemt.corpus import Tokenizer
from cemt.errors import InputError
from cemt.features import Inputs, inputs_used, select
from cemt.features.inputs import RESOURCES, SYSTEM_SCORES
from cemt.files import File, file_digest, map_arrays, prefixed, save_arrays, unprefixed, whole, writable
from cemt.labels import NistWeights
from cemt.models.predictor import Predictor
from cemt.resources import Resources

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    tokenizer: Tokenizer
    top: int | None  # how many hypotheses of each list training kept
    correctness: Mapping[str, Any]  # by level: what counts as correct
    inputs: Inputs  # those of training
    predictors: Mapping[str, Predictor]  # by level
    resources: Resources

    @cached_property
    def used(self) -> set[str]:
        """The inputs that its features read."""
        return inputs_used(
            [feature for own in self.predictors.values() for feature in own.features], self.inputs
        )

    @property
    def head(self) -> str:
        """The kind of input that it is for."""
        return ("list" if "list" in self.used else "single") + (
            "+scores" if self.used & SYSTEM_SCORES else ""
        )

    def save(self, folder: File, nist_weights: NistWeights | None = None) -> None:
        """Write a new folder, which appears only when whole."""
        inputs = {
            "present": sorted(self.inputs.present),
            "score_shares": self.inputs.score_shares,
            "list_sizes": {str(size): count for size, count in self.inputs.list_sizes.items()},
        }
        levels = {level: own.describe() for level, own in self.predictors.items()}
        tensors = prefixed(
            {f"{self.head}.{level}": own.scorer.to_arrays() for level, own in self.predictors.items()}
        )
        with whole(folder) as temporary:
            temporary.mkdir()
            (temporary / "weights.safetensors").write_bytes(safetensors.numpy.save(tensors))
            if arrays := self.resources.to_arrays():
                save_arrays(temporary / "resources.arrow", arrays)
            if nist_weights:
                save_arrays(temporary / "nist.arrow", nist_weights.to_arrays())
            description = {
                "format": FORMAT,
                "tokenizer": self.tokenizer,
                "top": self.top,
                "correctness": self.correctness,
                "heads": {self.head: {"inputs": inputs, "levels": levels}},
                "sha256": {path.name: file_digest(path) for path in sorted(temporary.iterdir())},
            }
            (temporary / "model.json").write_bytes(orjson.dumps(description, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, folder: File) -> "Model":
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(
                f"{folder} is not a saved model: it has no model.json. Give the `model` folder of a run."
            )
        try:
            description = orjson.loads((folder / "model.json").read_bytes())
            if (version := description["format"]) <= FORMAT:
                return cls._read(folder, description)
        except (OSError, AttributeError, KeyError, TypeError, ValueError, SafetensorError) as error:
            reason = f"it names or lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"The model in {folder} is damaged: {reason}. Copy or train it again.") from None
        raise InputError(
            f"{folder} is a model of format {version}, and this cemt reads up to {FORMAT}. Upgrade cemt."
        )

    @classmethod
    def _read(cls, folder: Path, description: dict[str, Any]) -> "Model":
        def checked(name: str) -> Path:
            if not (folder / name).is_file() or file_digest(folder / name) != description["sha256"][name]:
                raise ValueError(f"{name} is not the file that was saved")
            return folder / name

        [(name, head)] = description["heads"].items()
        saved, tokenizer = head["inputs"], Tokenizer(**description["tokenizer"])
        sizes = {int(size): count for size, count in saved["list_sizes"].items()}
        inputs = Inputs(frozenset(saved["present"]), saved["score_shares"], sizes)
        tensors, predictors = writable(safetensors.numpy.load_file(checked("weights.safetensors"))), {}
        for level, own in head["levels"].items():
            known = {feature.name: feature for feature in select(level, inputs, resources=RESOURCES).features}
            predictors[level] = Predictor.restore(own, unprefixed(tensors, f"{name}.{level}"), known)
        arrays = (
            writable(map_arrays(checked("resources.arrow")))
            if "resources.arrow" in description["sha256"]
            else {}
        )
        resources = Resources.from_arrays(arrays, tokenizer)
        return cls(tokenizer, description["top"], description["correctness"], inputs, predictors, resources)
