"""The checks on held-out translations by people: false alarms, and planted errors found.

With `accepted`, also what two trained models still accept. With `tuning`, the half to tune rules on.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from corpora import read
from people import Corpus, Pairs, corpora
from timing import call, data_folder, header

import cemt
from cemt.checks.identification.identifier import knows
from cemt.corpus import Tokenizer
from cemt.planting import plant

_PARAGRAPH = 3  # sentences
_MOST = 300  # pairs of a corpus that errors are planted in
_KINDS = {
    "copy": "untranslated",
    "changed_number": "number",
    "loop": "repetition",
    "lost_markup": "markup",
    "chatter": "addition",
    "half_missing": "omission",
}


def critical(corpus: Corpus, pairs: Pairs) -> list[set[str]]:
    """Return the kinds of each pair's critical findings."""
    languages = {"source_language": corpus.source_language, "target_language": corpus.target_language}
    by_pair = cemt.check([source for source, _ in pairs], [text for _, text in pairs], **languages)
    return [{finding.kind for finding in findings if finding.critical} for findings in by_pair]


def paragraphs(pairs: Pairs) -> Pairs:
    """Join consecutive sentence pairs into paragraphs."""
    distinct = list(dict(pairs).items())
    groups = (distinct[start : start + _PARAGRAPH] for start in range(0, len(distinct), _PARAGRAPH))
    return [tuple(" ".join(side) for side in zip(*group, strict=True)) for group in groups]


def share(flags: list) -> str:
    """Return the share of true flags, as a cell of a table."""
    return f"{sum(map(bool, flags)) / len(flags):.2%} of {len(flags):,}" if flags else ""


def false_alarms(people: list[Corpus]) -> None:
    """Print how many of people's translations get a critical finding."""
    header("People's translations", "Sentences or strings", "Paragraphs", "Commonest kinds")
    alone, joined = defaultdict(list), defaultdict(list)
    for corpus in people:
        pair = f"{corpus.source_language}-{corpus.target_language}"
        for name in [f"Interface strings, {corpus.name}"] if corpus.interface else [pair, "All running text"]:
            alone[name] += critical(corpus, corpus.pairs)
            joined[name] += [] if corpus.interface else critical(corpus, paragraphs(corpus.pairs))
    for name in sorted(alone, key=str.swapcase):
        kinds = Counter(kind for pair_kinds in alone[name] for kind in pair_kinds).most_common(3)
        commonest = ", ".join(f"{kind} {count}" for kind, count in kinds)
        print(f"| {name} | {share(alone[name])} | {share(joined[name])} | {commonest} |")


def _in_other_languages(corpus: Corpus, people: list[Corpus]) -> Iterator[tuple[str, str]]:
    """Yield each source of five words or more with its translation into a random other language."""
    rng, code = Random(corpus.target_language), corpus.target_language[:2]
    others = [
        dict(other.pairs) for other in people if other.name == "django" and other.target_language[:2] != code
    ]
    for source, _ in corpus.pairs:
        if (
            len(re.findall(r"(?<!\S)[A-Za-z]+", source)) >= 5
            and (text := rng.choice(others).get(source, source)) != source
        ):
            yield source, text


def planted_errors(people: list[Corpus]) -> None:
    """Print how many planted errors of each kind get a critical finding."""
    flags = defaultdict(list)
    for corpus in people:
        pairs = Random(0).sample(corpus.pairs, min(len(corpus.pairs), _MOST))
        sources, texts = map(list, zip(*pairs, strict=True))
        errors = plant(sources, texts, list(_KINDS), Tokenizer(), corpus.target_language, 0)
        for error, kinds in zip(
            errors, critical(corpus, [(sources[e.row], e.text) for e in errors]), strict=True
        ):
            flags[error.kind, corpus.interface].append(kinds)
        if corpus.name == "django":
            kind = (
                "other_language"
                if knows(corpus.target_language)
                else "for a target that the identifier lacks"
            )
            flags[kind, True] += critical(corpus, list(_in_other_languages(corpus, people)))
    header("Planted error", "Found in running text", "In interface strings")
    for kind in [*_KINDS, "other_language", "for a target that the identifier lacks"]:
        print(f"| {kind} | {share(flags[kind, False])} | {share(flags[kind, True])} |")


def accepted(folder: Path) -> None:
    """Print how many planted errors two trained models accept, from their runs' metrics.

    The first is trained on 700 lines of one WMT system, and tested on the rest.
    """
    wmt = data_folder() / "wmt22-zh-en"
    columns = (read(wmt / name) for name in ("source.zh", "systems/Online-W.en", "reference-A.en"))
    lines = [
        json.dumps({"source": source, "hypotheses": [{"text": text}], "references": [reference]})
        for source, text, reference in zip(*columns, strict=True)
    ]
    for name, part in ("train", lines[:700]), ("test", lines[700:]):
        (folder / f"{name}.jsonl").write_text("\n".join(part))
    runs = {
        "wmt22-zh-en": ["data=files", "data.train.hypotheses=train.jsonl", "data.test.hypotheses=test.jsonl"],
        "mlqe-pe-en-de": ["data=mlqe_pe", "data.pair=en-de", f"data.root={data_folder() / 'mlqe-pe'}"],
    }
    tables = []
    for name, settings in runs.items():
        call("cemt", "train", *settings, f"hydra.run.dir={name}", cwd=folder)
        tables.append(
            json.loads((folder / name / "metrics.json").read_text())["sentence"]["planted"]["kinds"]
        )
    header("Accepted", *runs)
    for kind, row in tables[0].items():
        cells = (
            f"{table[kind]['accepted']:.1%} of {table[kind]['sentences']}"
            for table in tables
            if kind in table
        )
        print(f"| {row['error']} | {' | '.join(cells)} |")


if __name__ == "__main__":
    people = list(corpora(held_out="tuning" not in sys.argv))
    false_alarms(people)
    planted_errors(people)
    if "accepted" in sys.argv:
        with TemporaryDirectory() as scratch:
            accepted(Path(scratch))
