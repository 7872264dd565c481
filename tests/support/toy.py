"""A small parallel text, made from a grammar, and a plain view of a system's table."""

import random

from cemt.smt.scores import PHRASE_SCORES

SUBJECTS = {"le chien": "the dog", "un homme": "a man", "le chat": "the cat", "Marie": "Mary", "il": "he"}
VERBS = {"voit": "sees", "mange": "eats", "cherche": "looks for", "aime": "likes", "regarde": "looks at"}
NOUNS = {"pomme": "apple", "robe": "dress", "voiture": "car", "maison": "house", "pomme de terre": "potato"}
COLOURS = {"rouge": "red", "verte": "green", "bleue": "blue"}
MONTHS = {"mars": "March", "juin": "June"}


def parallel(count, seed=0):
    """Raw text, with capitals, punctuation, numbers and dates."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        subject, verb, noun, colour, month = (
            rng.choice(list(words.items())) for words in (SUBJECTS, VERBS, NOUNS, COLOURS, MONTHS)
        )
        day, year, euros, cents = (
            rng.randint(1, 28),
            rng.randint(1990, 2020),
            rng.randint(1, 9),
            rng.randint(10, 99),
        )
        thing = rng.choice([noun, (f"{noun[0]} {colour[0]}", f"{colour[1]} {noun[1]}")])
        tail = rng.choice(
            [
                ("", ""),
                ("", ""),
                (f" le {day} {month[0]} {year}", f" on {month[1]} {day}, {year}"),
                (f" ({euros},{cents} euros)", f" ({euros}.{cents} euros)"),
                (f" pour {euros} {cents}0 euros", f" for {euros},{cents}0 euros"),
                (' et dit "oui"', ' and says "yes"'),
            ]
        )
        verb = (verb[0], "watches") if verb[0] == "regarde" and rng.random() < 0.4 else verb
        sides = (f"{subject[i]} {verb[i]} {('la', 'the')[i]} {thing[i]}{tail[i]}." for i in (0, 1))
        pairs.append([text[0].upper() + text[1:] for text in sides])
    return tuple(map(list, zip(*pairs, strict=True)))


def entries(system):
    """Return the phrase table as {source words: [(target words, scores by name, orientations, links)]}."""
    table, targets = system.table, list(system.lm.vocabulary)
    words, sources, by_source = list(table.vocabulary), [], {}
    for node, (parent, word) in enumerate(zip(table.sources.parents, table.sources.last_words, strict=True)):
        sources.append((*(sources[parent] if parent >= 0 else ()), words[word]))
        for row in range(table.offsets[node], table.offsets[node + 1]):
            phrase = table.phrases.take([row])
            scores = dict(zip(PHRASE_SCORES, phrase.scores[0].tolist(), strict=True))
            target = tuple(targets[word] for word in phrase.words.tokens)
            by_source.setdefault(sources[-1], []).append(
                (target, scores, phrase.orientations[0].tolist(), phrase.links.tolist())
            )
    return by_source
