"""Slow and plain twins of the kernels, written from the definitions."""

import math
from collections import Counter, defaultdict
from functools import cache


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j - 1] + (x != y), above[j] + 1, row[j - 1] + 1))
    return row[-1]


def align(hypothesis, reference):
    """The distance, the most matches at that distance, and a tag for each hypothesis word."""

    @cache
    def best(i, j):
        """(cost, -matches) and the tags. Among equals, the diagonal comes first, then a skipped word."""
        options = []
        if i and j:
            (cost, lost), tags = best(i - 1, j - 1)
            match = int(hypothesis[i - 1] == reference[j - 1])
            options.append(((cost + 1 - match, lost - match), (*tags, match)))
        if i:
            (cost, lost), tags = best(i - 1, j)
            options.append(((cost + 1, lost), (*tags, 0)))
        if j:
            (cost, lost), tags = best(i, j - 1)
            options.append(((cost + 1, lost), tags))
        return min(options, key=lambda option: option[0], default=((0, 0), ()))

    for i in range(len(hypothesis) + 1):  # row by row, to keep the recursion shallow
        (cost, lost), tags = best(i, len(reference))
    return cost, -lost, list(tags)


def model1(pairs, iterations, empty_word=None):
    """{(target word, source word): probability}"""
    if empty_word is not None:
        pairs = [([empty_word, *source], target) for source, target in pairs]
    cells = {(t, s) for source, target in pairs for s in source for t in target}
    seen_with = Counter(s for _, s in cells)
    targets = len({t for _, target in pairs for t in target})
    table = {(t, s): 1 / (seen_with[s] if empty_word is None else targets) for t, s in cells}
    for _ in range(iterations):
        counts, totals = defaultdict(float), defaultdict(float)
        for source, target in pairs:
            for t in target:
                whole = sum(table[t, s] for s in source)
                for s in source:
                    counts[t, s] += table[t, s] / whole
                    totals[s] += table[t, s] / whole
        table = {(t, s): count / totals[s] for (t, s), count in counts.items()}
    return table


def ngrams(words, n):
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))


def nist(hypothesis, references, all_references):
    counts = Counter({(): sum(map(len, all_references))})
    for reference in all_references:
        for n in range(1, 6):
            counts.update(ngrams(reference, n))
    score = 0
    for n in range(1, 6):
        for ngram, count in ngrams(hypothesis, n).items():
            if matched := min(count, max(ngrams(reference, n)[ngram] for reference in references)):
                score += matched * math.log2(counts[ngram[:-1]] / counts[ngram]) / (len(hypothesis) - n + 1)
    if not score:
        return 0
    ratio = min(1, len(hypothesis) * len(references) / sum(map(len, references)))
    return score * math.exp(math.log(0.5) * (math.log(ratio) / math.log(1.5)) ** 2)


def word_tags(measure, hypothesis, references):
    def against(reference):
        if measure == "wer":
            distance, _, tags = align(hypothesis, reference)
            return distance, tags
        if measure == "pos":
            tags = [int(reference[i : i + 1] == [word]) for i, word in enumerate(hypothesis)]
        else:
            tags = [
                int(hypothesis[: i + 1].count(word) <= reference.count(word))
                for i, word in enumerate(hypothesis)
            ]
        return max(len(hypothesis), len(reference)) - sum(tags), tags

    return min(map(against, references), key=lambda result: result[0])[1]


def kneser_ney(sentences, order):
    """P(word | context) under interpolated modified Kneser-Ney, as a function."""
    padded = [["<s>", *sentence, "</s>"] for sentence in sentences]
    raw = {n: sum((ngrams(sentence, n) for sentence in padded), Counter()) for n in range(1, order + 1)}
    counts = {order: raw[order]}
    for n in range(1, order):
        preceded = Counter(ngram[1:] for ngram in raw[n + 1])
        counts[n] = Counter(
            {ngram: count if ngram[0] == "<s>" else preceded[ngram] for ngram, count in raw[n].items()}
        )
    del counts[1][("<s>",)]
    words = {word for sentence in sentences for word in sentence} | {"</s>", "<unk>"}

    def discount(n, count):
        seen, k = Counter(counts[n].values()), min(count, 3)
        if seen[1] and seen[2] and seen[3]:
            y = seen[1] / (seen[1] + 2 * seen[2])
            estimates = [j - (j + 1) * y * seen[j + 1] / seen[j] for j in (1, 2, 3)]
            if min(estimates) > 0:
                return [0, *estimates][k]
        return k / 2

    def probability(word, context):
        context = tuple(context[max(0, len(context) - order + 1) :])
        n = len(context) + 1
        lower = probability(word, context[1:]) if context else 1 / len(words)
        following = [count for ngram, count in counts[n].items() if ngram[:-1] == context]
        if not following:
            return lower
        ngram_count = counts[n][(*context, word)]
        return (
            ngram_count - discount(n, ngram_count) + lower * sum(discount(n, count) for count in following)
        ) / sum(following)

    return probability
