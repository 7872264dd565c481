"""Inputs for the tests of the applications."""

import cemt
from cemt.corpus import Batch, Lists, Tokenizer

HOSTILE = "</script><script>document.title='x'</script><!-- =SUM(A1) \x1b[2J\x9b1m\u202e 😀 end"
SHOWN = "</script><script>document.title='x'</script><!-- =SUM(A1) ␛[2J�1m� 😀 end"


def batch_of(*lists):
    return Batch.of(Lists.from_translations(None, lists), Tokenizer())


def sources_and_lists(records):
    """The sources and the lists of JSON Lines records, as Python callers give them."""
    lists = [[cemt.Hypothesis(**fields) for fields in record["hypotheses"]] for record in records]
    return [record["source"] for record in records], lists
