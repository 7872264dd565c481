"""The paper's three semantic features."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.wordnet import polysemies, similarities

_POLYSEMY = {
    "wordnet_polysemy": "log(1 + the number of the word's senses in WordNet)",
    "wordnet_tagged_polysemy": "log(1 + the number of the word's senses in WordNet's sense-tagged texts)",
}


@family("word", "target", _POLYSEMY, needs=["resources", "wordnet"])
def polysemy(context: Context) -> Columns:
    return dict(zip(_POLYSEMY, polysemies(context), strict=True))


@family(
    "word",
    "source_target",
    {"wordnet_similarity": "the mean path similarity to the top three hypotheses' word for its source word"},
    needs=["resources", "wordnet", "list"],
    uses=["alignment"],
)
def similarity(context: Context) -> Columns:
    return {"wordnet_similarity": similarities(context)}
