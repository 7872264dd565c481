"""How well the hypothesis accounts for a source word, by IBM Model 1 in both directions."""

import numpy as np

from cemt.features.context import Context
from cemt.features.lexicon import floored_log, forward_logprobs, support_of, tables
from cemt.features.registry import Columns, family
from cemt.features.source_links import (
    links,
    mutual_probabilities,
    over_hypothesis,
    source_indices,
    source_rows,
)
from cemt.features.surface import occurrences_of, source_predictions
from cemt.ops import Ragged


@family(
    "source_word",
    "source_target",
    {
        "model1": "the log of the word's mean probability given the hypothesis' words and the empty word",
        "model1_best": "the log of the word's highest probability given a word of the hypothesis",
        "model1_forward_best": "the log of the highest probability of a word of the hypothesis given it",
        "model1_forward_mass": "the summed probability, given it, of the hypothesis' words; at most 1",
        "model1_mutual": "the highest geometric mean of Model 1's two directions, over the hypothesis' words",
        "model1_expected": (
            "how often the hypothesis' words would give it, over how often it stands in the source; at most 2"
        ),
        "model1_empty": "the log of its probability given the empty word",
        "model1_support": "the log of how much likelier the hypothesis makes the word than it is anyway",
        "model1_mutual_previous": "the model1_mutual of the source word before",
        "model1_mutual_next": "the model1_mutual of the next source word",
        "model1_support_around": "the sum of model1_support over the two words on either side",
        "model1_support_sentence": "the mean of model1_support over the source",
        "model1_mutual_sentence": "the mean of model1_mutual over the source",
        "model1_forward_sentence": "the mean log-probability of the hypothesis' words given the source",
    },
    needs=["resources"],
)
def model1(context: Context) -> Columns:
    table, words = tables(context), context.batch.hypotheses
    rows, indices = source_rows(context), source_indices(context)
    backward_best, backward_sums = over_hypothesis(context, Ragged(table.backward, table.cells.offsets))
    forward_best, forward_sums = over_hypothesis(context, table.cells)
    mutual, _ = over_hypothesis(context, mutual_probabilities(context))
    empty = table.backward_empty[indices]
    logprobs = floored_log((backward_sums + empty) / rows.spread(words.lengths + 1))
    support = support_of(logprobs, source_predictions(context), indices)
    counts = occurrences_of(context.source, len(context.batch.vocabulary))[1][indices]
    before, after = rows.previous(support, 0), rows.next(support, 0)
    return {
        "model1": logprobs,
        "model1_best": floored_log(backward_best),
        "model1_forward_best": floored_log(forward_best),
        "model1_forward_mass": np.minimum(forward_sums, 1),
        "model1_mutual": mutual,
        "model1_expected": np.minimum(backward_sums / counts, 2),
        "model1_empty": floored_log(empty),
        "model1_support": support,
        "model1_mutual_previous": rows.previous(mutual, 0.5),
        "model1_mutual_next": rows.next(mutual, 0.5),
        "model1_support_around": before + after + rows.previous(before, 0) + rows.next(after, 0),
        "model1_support_sentence": rows.spread_mean(support),
        "model1_mutual_sentence": rows.spread_mean(mutual),
        "model1_forward_sentence": rows.spread(words.mean(forward_logprobs(context))),
    }


@family(
    "source_word",
    "source_target",
    {
        "coverage": "log(0.05 + how many words of the hypothesis are expected to be linked to it)",
        "coverage_around": "the sum of coverage of its two neighbours",
        "coverage_sentence": "the mean of coverage over the source",
        "link_strength": "log(0.0001 + its strongest link's weight, times its share of that word)",
        "link_strength_around": "the sum of link_strength of its two neighbours",
        "link_diagonal": "the distance between its relative position and that of its translation",
        "link_jump": "log(1 + how far its translation is from the one after the previous source word's)",
        "link_next_jump": "the link_jump of the next source word",
    },
    needs=["resources"],
)
def coverage(context: Context) -> Columns:
    rows, words, linked = source_rows(context), context.batch.hypotheses, links(context)
    covered, strength = np.log(0.05 + linked.coverage), np.log(1e-4 + linked.strength)
    positions = linked.of_best(words.positions, 0)
    jumps = np.log1p(np.abs(positions - rows.previous(positions, -1) - 1))
    relative = (positions + 0.5) / rows.spread(np.maximum(words.lengths, 1))
    return {
        "coverage": covered,
        "coverage_around": rows.previous(covered, 0) + rows.next(covered, 0),
        "coverage_sentence": rows.spread_mean(covered),
        "link_strength": strength,
        "link_strength_around": rows.previous(strength, -2) + rows.next(strength, -2),
        "link_diagonal": np.abs(relative - (rows.positions + 0.5) / rows.spread(rows.lengths)),
        "link_jump": jumps,
        "link_next_jump": rows.next(jumps, 0),
    }
