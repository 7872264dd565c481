"""The encoder's work on a batch. It takes far longer than all else, so it is stored for all levels."""

from functools import partial

from cemt.features.context import Context, required, shared
from cemt.files.arrays import Arrays
from cemt.files.strings import bytes_of


@shared
def encoded(context: Context) -> Arrays:
    """Return the encoder's comparison of each hypothesis with its source."""
    batch, encoder = context.batch, required(context.resources.encoder)
    texts = required(batch.source_texts).take(batch.lists.rows), batch.texts
    key = encoder.fingerprint, encoder.tokenizer, *(part for side in texts for part in bytes_of(side))
    return context.stored(key, partial(encoder.compare, *texts))
