"""Small files with people's labels."""

import random

from cemt.corpus import Label

GOOD, BAD = ["the", "a", "cat", "dog", "sees", "likes", "house", "tree"], ["blorp", "zzz"]


def lines(items):
    return "".join(f"{item}\n" for item in items)


def judged(count, seed=0):
    """Source, translation, post-edit, tags and rating. Two of the words are always wrong."""
    rng, rows = random.Random(seed), []
    for n in range(count):
        edit = rng.choices(GOOD, k=rng.randint(4, 9))
        words = [rng.choice(BAD) if rng.random() < 0.2 else word for word in edit]
        tags = " ".join("BAD" if word in BAD else "OK" for word in words)
        rating = round(rng.gauss(0, 0.1) - 4 * tags.count("BAD") / len(words), 3)
        rows.append((f"{' '.join(edit).upper()} s{seed}x{n}", " ".join(words), " ".join(edit), tags, rating))
    return rows


def bad_words(batch, tokenizer, side="target"):
    """For each hypothesis, the BAD words of its text or its source; None if it has no tags."""
    if side == "target":
        texts, tags, label = batch.texts, batch.tags, Label.TAGS
    else:
        texts, tags, label = batch.source_texts.take(batch.lists.rows), batch.source_tags, Label.SOURCE_TAGS
    cut = tokenizer.cut(texts)
    words, offsets = cut.words().to_pylist(), cut.layout().offsets
    return [
        [words[i] for i in range(offsets[row], offsets[row + 1]) if not tags[i]] if tagged else None
        for row, tagged in enumerate(batch.has(label))
    ]
