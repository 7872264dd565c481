"""The options that commands share."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from typer import Option

from cemt.endings import format_of
from cemt.errors import InputError
from cemt.plugins import load as load_plugins

if TYPE_CHECKING:
    from cemt.corpus import Files
    from cemt.files.paths import File


def _loaded(modules: list[str] | None) -> list[str] | None:
    load_plugins(modules or ())
    return modules


# A command only declares it. The named and the installed plug-ins are loaded as its options are parsed.
Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        metavar="MODULE",
        callback=_loaded,
        help="Import this module, for its features, formats, checks or networks. Repeat it for several.",
    ),
]
Source = Annotated[
    str | None,
    Option(metavar="FILE", help="The source, one sentence a line. The hypotheses' file may hold it."),
]
Hypotheses = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="A system's output, or a table; - is standard input. Repeat it for several systems.",
    ),
]
References = Annotated[
    list[str] | None, Option(metavar="FILE", help="References, one a line. Repeat it for several.")
]
SourceLanguage = Annotated[
    str | None,
    Option(metavar="TAG", help="The source's language, as in en; by default, the model's or the text's."),
]
TargetLanguage = Annotated[
    str | None,
    Option(metavar="TAG", help="The translations' language, as in de or pt-BR; by default, likewise."),
]
Ignore = Annotated[
    list[str] | None,
    Option(metavar="KIND", help="Do not run this check, such as number. Repeat it for several."),
]
Format = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="plain, table, jsonl, or a tool's or vendor's name; by default, what the content shows.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=NAME",
        help="Which column of a table is the source, translation, reference, key, document, system, rank, "
        "score (the system's total), rating or tags. Repeat it for several.",
    ),
]
Subwords = Annotated[
    str | None,
    Option(metavar="KIND", help="The text is in bpe, sentencepiece, opennmt or bytes pieces, or in none."),
]
SwapCheck = Annotated[
    bool, Option(help="Stop if the references are much nearer the source than the hypotheses.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of the input files.")]
Tokenize = Annotated[
    str, Option(metavar="HOW", help="unicode cuts at word boundaries; none trusts the spaces.")
]
Lowercase = Annotated[
    bool, Option("--lowercase/--keep-case", help="Whether words are compared in lower case.")
]
Top = Annotated[int | None, Option(metavar="K", min=1, help="Keep the first K hypotheses of each list.")]
Nbest = Annotated[
    int | None, Option(metavar="N", min=1, help="How many lines make a list, in a file without ids.")
]
Head = Annotated[
    str | None,
    Option(
        metavar="NAME", help="list+scores, list, single+scores or single, instead of the richest that fits."
    ),
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu or cuda.")]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here, in the format of the ending; it appears only when whole.",
    ),
]


def files_of(
    hypotheses: list[str] | None,
    source: str | None,
    references: list[str] | None,
    format: str | None,
    encoding: str,
    top: int | None,
    nbest: int | None = None,
    columns: list[str] | None = None,
    subwords: str | None = None,
    swap_check: bool = True,
) -> "Files":
    from cemt.corpus import Files

    if not hypotheses:
        raise InputError("Give a file of translations with --hypotheses.")
    first, *others = hypotheses
    named: dict[str, list[str]] = {}
    for role, equals, name in (column.partition("=") for column in columns or ()):
        if not equals:
            raise InputError(f"--column takes a role and a name, as in translation=German, not {role!r}.")
        named.setdefault(role, []).append(name)
    reading = format, encoding, top, nbest, tuple(others), named, subwords, swap_check
    return Files(first, source, tuple(references or ()), *reading)


def is_replaceable(output: Path) -> bool:
    """Whether it is a plain file, or will be one. A pipe or a device can only be written to."""
    special = str(output) == "-" or output.parent in (Path("/dev"), Path("/dev/fd"))
    return not special and (output.is_file() or not output.exists())


def check_place(output: Path) -> None:
    from cemt.files.paths import real

    if output.is_dir() or not real(output).parent.is_dir():
        raise InputError(f"Cannot write {output}. --output must name a file in a folder that exists.")


def _check_harmless(output: Path, inputs: Iterable["File"]) -> None:
    """It must be no input, under whatever name, and no part of a model."""
    from cemt.files.paths import real
    from cemt.saved import check_not_saved

    path = real(output)
    for file in inputs:
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if file == "-" else Path(file).stat()
            if any(os.path.samestat(status, own.stat()) for own in (path, *path.parents) if own.exists()):
                raise InputError(
                    f"{output} is an input of this command, or in the model. Choose another --output."
                )
    check_not_saved(output)


@contextmanager
def opened(output: Path | None, inputs: Iterable["File"], format: str = "text") -> Iterator[IO[bytes]]:
    """Standard output, or a file that is compressed if its name says so.

    It is never one of the inputs, or within one, and its ending names no other format than that written.
    """
    from cemt.files.atomic import atomic_open

    if output is None or str(output) == "-":
        if format == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet is not for a terminal. Name a file with --output.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        check_place(output)
        if output.is_file() or not output.exists():
            _check_harmless(output, inputs)
        format_of(output, format)
        if format == "xlsx" and output.is_file():
            from cemt.report.spreadsheets import check_replaceable_workbook

            check_replaceable_workbook(output)
        with (
            output.open("ab")
            if output.exists() and not is_replaceable(output)
            else atomic_open(output) as stream
        ):
            yield stream
