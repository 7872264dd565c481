"""The encoder's work on a batch, which is far the dearest, and so is kept for both levels."""

from functools import partial

from cemt.features.context import Context, required, shared
from cemt.files.arrays import Arrays
from cemt.files.strings import bytes_of


@shared
def encoded(context: Context) -> Arrays:
    batch, encoder = context.batch, required(context.resources.encoder)
    texts = required(batch.source_texts).take(batch.lists.rows), batch.texts
    key = encoder.fingerprint, encoder.tokenizer, *(part for own in texts for part in bytes_of(own))
    return context.stored(key, partial(encoder.compare, *texts))
