"""The outputs of a network that `model=encoder` trained, such as the ready-made model's, at every level."""

from cemt.features.context import Context, required, shared
from cemt.features.registry import Columns, family
from cemt.files.arrays import Arrays
from cemt.files.strings import bytes_of
from cemt.levels import SENTENCE, SOURCE_WORD, WORD

LOGIT = "network_logit"  # Each level has it.


@shared
def _judged(context: Context) -> Arrays:
    """Return the network's judgement of each hypothesis. It takes long, so it is stored for all levels."""
    batch, network = context.batch, required(context.resources.network)
    texts = required(batch.source_texts).take(batch.lists.rows), batch.texts
    key = network.fingerprint, *(part for side in texts for part in bytes_of(side))
    return context.stored(key, lambda: network.judge(*texts))


@family(
    SENTENCE.name,
    "source_target",
    {
        LOGIT: "the network's logit that it is correct, before calibration",
        "network_quality": "the network's rating, in about standard deviations from its threshold",
        "network_intact": "the network's logit that it has none of the errors that were planted in training",
    },
    needs=["network"],
)
def network_sentence(context: Context) -> Columns:
    judged = _judged(context)
    return {LOGIT: judged["logit"], "network_quality": judged["quality"], "network_intact": judged["intact"]}


@family(WORD.name, "source_target", {LOGIT: "the network's logit that it is correct"}, needs=["network"])
def network_word(context: Context) -> Columns:
    return {LOGIT: _judged(context)["words"]}


@family(
    SOURCE_WORD.name, "source_target", {LOGIT: "the network's logit that it is translated"}, needs=["network"]
)
def network_source_word(context: Context) -> Columns:
    return {LOGIT: _judged(context)["source_words"]}
