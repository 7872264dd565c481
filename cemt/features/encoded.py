"""The encoder's work on a batch, which is far the dearest, and so is kept for both levels."""

from functools import partial

from cemt.features.context import Context, present, shared
from cemt.files.arrays import Arrays
from cemt.files.strings import bytes_of


@shared
def encoded(context: Context) -> Arrays:
    batch, encoder = context.batch, present(context.resources.encoder)
    texts = present(batch.source_texts).take(batch.lists.rows), batch.texts
    key = encoder.fingerprint, encoder.tokenizer, *(part for own in texts for part in bytes_of(own))
    return context.keep(key, partial(encoder.compare, *texts))
