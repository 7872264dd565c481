"""How alike a pretrained encoder finds the source and the hypothesis."""

from itertools import product

from cemt.features.context import Context
from cemt.features.encoded import encoded
from cemt.features.registry import Columns, Kind, family
from cemt.resources.encoder import DEPTHS, SIMILARITIES

_MEANINGS = {
    "cosine": "the cosine of the two sentences' mean vectors",
    "precision": "the mean cosine of its pieces with the most similar source piece",
    "recall": "the mean cosine of the source's pieces with its most similar piece",
    "precision_least": "the lowest cosine of one of its pieces with the most similar source piece",
    "recall_least": "the lowest cosine of a source piece with its most similar piece",
}
_FEATURES = {
    f"encoder_{depth}_{name}": f"{_MEANINGS[name]}, in the {depth} layer"
    for depth, name in product(DEPTHS, SIMILARITIES)
}


@family("sentence", "source_target", _FEATURES, needs=["encoder"])
def encoder_similarities(context: Context) -> Columns:
    return dict(zip(_FEATURES, encoded(context)["sentences"].T, strict=True))


@family(
    "sentence",
    "source_target",
    {"encoder_vector": "the two sentences' mean vectors in the middle layer"},
    needs=["encoder"],
    kind=Kind.VECTOR,
)
def encoder_vector(context: Context) -> Columns:
    return {"encoder_vector": encoded(context)["vectors"]}
