"""The options that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt import plugins
from cemt.errors import InputError
from cemt.ready_made import model_folder

if TYPE_CHECKING:
    from cemt.corpus import Files
    from cemt.corpus.sharding import InputShard
    from cemt.estimator import Estimator


def _load_plugins(modules: list[str] | None) -> list[str] | None:
    plugins.load(modules or ())
    return modules


# A command only declares it. The named and the installed plug-ins are loaded as its options are parsed.
Plugins = Annotated[
    list[str] | None,
    Option(
        "--plugin",
        metavar="MODULE",
        callback=_load_plugins,
        help="Import this module, for its features, formats, checks or networks. Repeat it for several.",
    ),
]
ModelFolder = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        parser=model_folder,
        help="`multilingual`, which is ready-made, or the `model` folder of a run.",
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
        help="A system's output, a table, an XLIFF, PO, TMX or XLSX file, or a folder of those; - is "
        "standard input. Repeat it for several systems.",
    ),
]
References = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="References, one a line, or the reviewed version of a localisation file. Repeat it for several.",
    ),
]
SourceLanguage = Annotated[
    str | None,
    Option(
        metavar="TAG",
        help="The source's language, as in en; by default, the file's, the model's or the text's.",
    ),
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
        help="plain, table, jsonl, xliff, po, tmx, xlsx, or a tool's or vendor's name; by default, "
        "what the content shows.",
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
ShardOfInput = Annotated[
    str | None,
    Option(
        "--shard",
        metavar="K/N",
        help="Do only the Kth of N parts of the input, from 0. Their outputs, in order, are the whole.",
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
    """Gather the options that say what to read, and how."""
    from cemt.corpus import Files

    if not hypotheses:
        raise InputError("Give a file of translations with --hypotheses.")
    first, *others = hypotheses
    names_by_role: dict[str, list[str]] = {}
    for role, equals, name in (column.partition("=") for column in columns or ()):
        if not equals:
            raise InputError(f"--column takes a role and a name, as in translation=German, not {role!r}.")
        names_by_role.setdefault(role, []).append(name)
    reading = format, encoding, top, nbest, tuple(others), names_by_role, subwords, swap_check
    return Files(first, source, tuple(references or ()), *reading)


def shard_of(text: str | None, output_format: str) -> "InputShard | None":
    """Read `--shard`, and refuse it for an output whose parts cannot be joined."""
    from cemt.corpus.sharding import InputShard

    if text is not None and output_format not in ("text", "jsonl", "csv", "tsv", "parquet"):
        raise InputError(
            "The parts of this output could not be joined. With --shard, write lines of text, "
            "or records as .jsonl, .csv, .tsv or .parquet."
        )
    return None if text is None else InputShard.parse(text)


def estimator_of(
    model: Path,
    device: str,
    head: str | None,
    source_language: str | None,
    target_language: str | None,
    ignore: list[str] | None,
) -> "Estimator":
    """Load the model with the options that every scoring command has."""
    from cemt.estimator import load

    return load(
        model,
        device,
        head,
        source_language=source_language,
        target_language=target_language,
        ignore=ignore or (),
    )
