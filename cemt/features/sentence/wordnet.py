"""The means of the words' semantic features."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.wordnet import polysemies, similarities

_POLYSEMY = {
    "wordnet_mean_polysemy": "the mean of log(1 + the number of a word's senses in WordNet)",
    "wordnet_mean_tagged_polysemy": "the mean of log(1 + a word's senses in WordNet's sense-tagged texts)",
}


@family("sentence", "target", _POLYSEMY, needs=["resources", "wordnet"])
def polysemy(context: Context) -> Columns:
    return dict(zip(_POLYSEMY, map(context.batch.hypotheses.mean, polysemies(context)), strict=True))


@family(
    "sentence",
    "source_target",
    {"wordnet_mean_similarity": "the words' mean path similarity to those of the top three hypotheses"},
    needs=["resources", "wordnet", "list"],
    uses=["alignment"],
)
def similarity(context: Context) -> Columns:
    return {"wordnet_mean_similarity": context.batch.hypotheses.mean(similarities(context))}
