"""`cemt check` on an XLIFF or PO file, with its annotated copy, beside the same text as plain lines."""

import json
import re
import subprocess
import sys
from functools import partial
from html import escape, unescape
from itertools import cycle, islice
from pathlib import Path

from checking import write_pairs
from corpora import read
from scoring import PEAK
from timing import CEMT, data_folder, row, timed

COUNT = 100_000
_FRAMES = {
    "1.2.xlf": (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
        '<file original="a" source-language="en" target-language="de" datatype="plaintext"><body>\n',
        '<trans-unit id="u{}">\n<source>{}</source>\n<target state="translated">{}</target>\n</trans-unit>\n',
        "</body></file></xliff>\n",
    ),
    "2.1.xlf": (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.1" srcLang="en" trgLang="de">\n'
        '<file id="a">\n',
        '<unit id="u{}"><segment>\n <source>{}</source>\n <target>{}</target>\n</segment></unit>\n',
        "</file></xliff>\n",
    ),
    "po": ('msgid ""\nmsgstr "Language: de\\n"\n', '\nmsgctxt "{}"\nmsgid {}\nmsgstr {}\n', ""),
}


def _interface_strings(folder: Path) -> list[Path]:
    """Write Firefox Focus' strings, repeated, as plain lines."""
    text = (data_folder() / "localisation/focus-ios/de.xliff").read_text("utf-8")
    pairs = re.findall(r"<source>(.*)</source>\s*<target>(.*)</target>", text)
    paths = [folder / "text.en", folder / "text.de"]
    for side, path in enumerate(paths):
        path.write_text("".join(unescape(pair[side]) + "\n" for pair in islice(cycle(pairs), COUNT)), "utf-8")
    return paths


def _check(*arguments: object) -> tuple[float, float]:
    """Return the seconds that `cemt check` takes from process start, and its peak memory in GB."""
    command = [sys.executable, "-c", PEAK, CEMT, "check", *map(str, arguments)]
    seconds, done = timed(partial(subprocess.run, command, capture_output=True), 3)
    return seconds, int(done.stdout) / 1e9


def localisation(scratch: Path) -> None:
    """Time each format on news sentences and on interface strings."""
    texts = {
        "news sentences": partial(write_pairs, pair="en-de", count=COUNT),
        "interface strings": _interface_strings,
    }
    for kind, write in texts.items():
        source, target = write(scratch)
        plain, _ = _check("--source", source, "--hypotheses", target, "--output", scratch / "out.jsonl")
        for ending, (start, unit, end) in _FRAMES.items():
            quote = (
                partial(json.dumps, ensure_ascii=False) if ending == "po" else partial(escape, quote=False)
            )
            pairs = enumerate(zip(read(source), read(target), strict=True))
            file, copy = scratch / f"in.{ending}", scratch / f"out.{ending}"
            file.write_text(
                start + "".join(unit.format(n, *map(quote, pair)) for n, pair in pairs) + end, "utf-8"
            )
            seconds, memory = _check(file, "--output", copy)
            assert copy.stat().st_size > file.stat().st_size
            name = "PO" if ending == "po" else f"XLIFF {ending[:3]}"
            row(
                f"`cemt check`, {COUNT:,} {kind} in {name}, with the copy, in {memory:.2f} GB",
                "Plain lines",
                plain,
                seconds,
            )
