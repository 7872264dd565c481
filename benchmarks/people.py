"""People's translations, on which a critical finding counts as a false alarm.

Each corpus is halved by source sentence, and Django's catalogues by language. The rules are tuned on the
first half, and the manual's figures are of the second. Django must be installed.
"""

import re
import tarfile
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from zlib import crc32

from babel.messages.pofile import read_po
from corpora import read
from timing import data_folder

Pairs = list[tuple[str, str]]


class Corpus(NamedTuple):
    """Sentence pairs of one origin and one language pair."""

    name: str
    interface: bool  # whether it has a program's strings, or running text
    source_language: str
    target_language: str
    pairs: Pairs


def _half(pairs: Iterable[tuple[str, str]], held_out: bool) -> Pairs:
    return [pair for pair in dict.fromkeys(pairs) if all(pair) and crc32(pair[0].encode()) % 2 == held_out]


def _references() -> Iterator[tuple[str, str, Pairs]]:
    for name, pair, source, references in (
        ("wmt22-zh-en", "zh-en", "source.zh", ["reference-A.en", "reference-B.en"]),
        ("newstest2010-fr-en", "fr-en", "bitext.fr", ["bitext.en"]),
        ("joshua-bn-en", "bn-en", "input.bn", ["reference.en.0", "reference.en.1"]),
    ):
        sources = read(data_folder() / name / source)
        columns = (read(data_folder() / name / reference) for reference in references)
        yield name, pair, [row for column in columns for row in zip(sources, column, strict=True)]


def _mqm() -> Iterator[tuple[str, str, Pairs]]:
    for path in sorted((data_folder() / "mqm").iterdir()):
        rows = (re.sub("</?v>", "", line).split("\t") for line in read(path)[1:])
        pairs = {}
        for row in (row for row in rows if re.match("Human-[AB]|ref", row[0])):
            segment, pair = tuple(row[:4]), (row[5], row[6])  # Some rows repeat a part of their text.
            pairs[segment] = min(pairs.get(segment, pair), pair, key=lambda pair: len("".join(pair)))
        yield *path.name.split(".")[:2], list(pairs.values())


def _post_edits() -> Iterator[tuple[str, str, Pairs]]:
    for path in sorted((data_folder() / "mlqe-pe/post-editing/train").iterdir()):
        with tarfile.open(path) as archive:
            sources, edits = (
                archive.extractfile(member).read().decode().split("\n")
                for ending in (".src", ".pe")
                for member in archive
                if member.name.endswith(f"/train{ending}")
            )
        yield "mlqe-pe", path.name[:5], list(zip(sources, edits, strict=True))


def _focus() -> Iterator[tuple[str, str, Pairs]]:
    for path in sorted((data_folder() / "localisation/focus-ios").glob("*.xliff")):
        units = ElementTree.parse(path).iterfind(".//{*}trans-unit")
        pairs = [(unit.findtext("{*}source"), unit.findtext("{*}target")) for unit in units]
        yield "focus-ios", f"en-{path.stem}", pairs


def _django(held_out: bool) -> Iterator[Corpus]:
    root = Path(find_spec("django").origin).parent
    for locale in sorted(
        path.name for path in (root / "conf/locale").glob("*/") if path.name[:2] not in "en__"
    ):
        if crc32(locale.encode()) % 2 == held_out:
            pairs = []
            for path in sorted(root.glob(f"**/locale/{locale}/LC_MESSAGES/*.po")):
                with path.open("rb") as stream:
                    messages = [message for message in read_po(stream) if message.id and not message.fuzzy]
                # Of a plural, the last form: only that is sure to show the number.
                pairs += [(m.id[-1], m.string[-1]) if m.pluralizable else (m.id, m.string) for m in messages]
            pairs = [pair for pair in dict.fromkeys(pairs) if all(pair)]
            yield from [Corpus("django", True, "en", locale.replace("_", "-"), pairs)] if pairs else []


def corpora(held_out: bool) -> Iterator[Corpus]:
    """Yield the held-out half of each corpus, or the half for tuning."""
    for reader in _references, _mqm, _post_edits, _focus:
        for name, pair, pairs in reader():
            yield Corpus(name, reader is _focus, *pair.split("-"), _half(pairs, held_out))
    yield from _django(held_out)
