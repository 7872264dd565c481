"""What the system says of the words that translate a source word."""

import numpy as np

from cemt.features.context import Context, required
from cemt.features.doubt import NO_WORD, doubt, doubts, logprob_deviation
from cemt.features.registry import Columns, family
from cemt.features.source_links import link, source_rows


@family(
    "source_word",
    "source_target",
    {
        "probability": "the system's mean probability of the words linked to it",
        "doubt": "their mean of log(0.02 - log-probability)",
        "doubt_first": "that of their first pieces",
        "doubt_before": "that of the words before them in the hypothesis",
        "doubt_after": "that of the words after them",
        "doubt_best": "that of the word that is linked to it most strongly",
        "doubt_previous": "the doubt of the source word before",
        "doubt_next": "the doubt of the next source word",
        "doubt_around": "the sum of those of the source words two before and two after",
        "pieces": "the mean log of the number of pieces in the words linked to it",
    },
    needs=["logprobs", "resources"],
)
def linked_logprobs(context: Context) -> Columns:
    batch, rows, word_doubts = context.batch, source_rows(context), doubts(context)
    by_word = {
        "probability": np.exp(required(batch.logprobs)),
        "doubt": word_doubts,
        "doubt_first": doubt(required(batch.first_logprobs)),
        "doubt_before": batch.hypotheses.previous(word_doubts, NO_WORD),
        "doubt_after": batch.hypotheses.next(word_doubts, NO_WORD),
        "pieces": np.log(np.maximum(required(batch.piece_counts), 1)),
    }
    links = link(context, *by_word.values())
    columns = dict(zip(by_word, links.means, strict=True))
    before, after = rows.previous(columns["doubt"], NO_WORD), rows.next(columns["doubt"], NO_WORD)
    return columns | {
        "doubt_best": links.of_best(word_doubts, 0),
        "doubt_previous": before,
        "doubt_next": after,
        "doubt_around": rows.previous(before, NO_WORD) + rows.next(after, NO_WORD),
    }


@family(
    "source_word",
    "target",
    {
        "logprob_sentence": "the mean log-probability of the hypothesis' words",
        "doubt_sentence": "their mean of log(0.02 - log-probability)",
        "logprob_deviation_sentence": "the standard deviation of their log-probabilities",
        "doubt_end": "log(0.02 - the log-probability of the end of the hypothesis)",
    },
    needs=["logprobs", "source"],
)
def sentence_logprobs(context: Context) -> Columns:
    batch, rows = context.batch, source_rows(context)
    return {
        "logprob_sentence": rows.spread(batch.hypotheses.mean(required(batch.logprobs))),
        "doubt_sentence": rows.spread(batch.hypotheses.mean(doubts(context))),
        "logprob_deviation_sentence": rows.spread(logprob_deviation(context)),
        "doubt_end": rows.spread(doubt(required(batch.end_logprobs))),
    }


@family(
    "source_word",
    "source_target",
    {"aligned_words": "log(1 + how many words the system's alignment links to it)"},
    needs=["alignment"],
)
def system_alignment(context: Context) -> Columns:
    rows, positions = source_rows(context), required(context.batch.alignment)
    linked_rows = (context.batch.hypotheses.spread(rows.offsets[:-1]) + positions)[positions >= 0]
    return {"aligned_words": np.log1p(np.bincount(linked_rows, minlength=len(rows.tokens)))}
