"""Which files to read, and opening them in their formats."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cemt.console import warn
from cemt.corpus.folders import is_folder, members
from cemt.corpus.formats import FORMATS
from cemt.corpus.formats.format import Format
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.jsonl import plain_advice
from cemt.corpus.formats.recognition import localisation_format, recognise
from cemt.corpus.languages import Languages
from cemt.corpus.sentences import check_one_stdin
from cemt.corpus.subwords import SUBWORDS
from cemt.errors import InputError
from cemt.files.paths import File

ROLES = (
    *("source", "translation", "reference", "key", "document", "system", "rank", "score"),
    *("rating", "tags", "source_tags"),
)

Notify = Callable[[str], None]  # takes a reader's warning about a file


@dataclass(frozen=True)
class Files:
    """Where N-best lists are, and how to read them.

    A source or references given here replace those that the hypotheses' file holds. Localisation files are
    read in turn, also from folders, and their references may be a reviewed version of them.
    """

    hypotheses: File
    source: File | None = None
    references: tuple[File, ...] = ()
    format: str | None = None  # None recognises it
    encoding: str = "utf-8"
    top: int | None = None  # how many hypotheses of each list to keep
    nbest: int | None = None  # how many lines make a list, in formats without ids
    other_systems: tuple[File, ...] = ()  # more plain files, whose lines join those of `hypotheses` in lists
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of a table: their names, by role
    subwords: str | None = None  # the kind of pieces that the text is in
    swap_check: bool = True  # whether to refuse references that are nearer the source than the hypotheses
    languages: Languages = field(default_factory=Languages)  # They choose among a memory's or a sheet's.

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.subwords not in (None, *SUBWORDS):
            raise InputError(f"The subwords must be one of {', '.join(SUBWORDS)}, not {self.subwords!r}.")
        for role, names in self.columns.items():
            if role not in ROLES:
                raise InputError(f"A column's role must be one of {', '.join(ROLES)}, not {role!r}.")
            if len(names) > 1 and role != "reference":
                raise InputError(f"Only one column can be the {role}. Choose among {', '.join(names)}.")
        check_one_stdin(*self.systems, *self.beside)

    @property
    def systems(self) -> list[File]:
        """The files of hypotheses, one for each system."""
        return [self.hypotheses, *self.other_systems]

    @property
    def beside(self) -> list[File]:
        """The files that go line by line with the lists: the source, then the references."""
        return [*([self.source] if self.source else []), *self.references]

    @property
    def paths(self) -> list[File]:
        """All the files, with those of any folder."""
        return [path for file in self.systems + self.beside for path in members(file).values()]


def open_hypotheses(files: Files, notify: Notify = warn) -> tuple[list[Input], Format]:
    """Open the file of each system, or all localisation files. Return them, and the first one's format."""
    inputs = [open_file(files, path, notify) for file in files.systems for path in members(file).values()]
    formats = [format_of(files, file) for file in inputs]
    has_localisation = any(format.annotate for format in formats)
    for file, format in zip(inputs, formats, strict=True):
        if has_localisation and not format.annotate:
            raise InputError(
                f"{file.name} is no XLIFF, PO, TMX or XLSX file, as the others are. Give it alone."
            )
        if files.other_systems and not (format.one_a_line or format.annotate):
            raise InputError(
                f"{file.name} is in the format {format.name}, which must be given alone.{plain_advice(file)}"
            )
    if not has_localisation and any(map(is_folder, files.systems)):
        raise InputError(f"A folder holds XLIFF, PO, TMX or XLSX files. For {formats[0].name}, name a file.")
    if files.columns and not any(format.has_columns for format in formats):
        raise InputError(
            f"{inputs[0].name} is in the format {formats[0].name}, which has no columns to choose."
        )
    return inputs, max(formats, key=lambda format: format.ends_in_eos)  # Any of several systems may have it.


def open_file(files: Files, path: File, notify: Notify = warn) -> Input:
    """Open one file of hypotheses with the user's settings."""
    file = Input(path, files.encoding, files.beside, files.nbest, files.columns, notify, files.languages)
    file.is_in_folder = path not in files.systems + files.beside
    return file


def format_of(files: Files, file: Input) -> Format:
    """Return the format that the user named, or else the one that the file shows."""
    return FORMATS[files.format] if files.format else recognise(file)


def is_localisation(file: Input) -> bool:
    """Return whether an input is a localisation file, or a folder of them."""
    return is_folder(file.path) or localisation_format(file) is not None
