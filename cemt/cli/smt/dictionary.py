"""`cemt smt dictionary`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cemt.cli.options import Device, Encoding, Lowercase, Output, Tokenize
from cemt.cli.output import opened
from cemt.cli.smt.align import Iterations, SourceText, TargetText, parse_iterations
from cemt.endings import format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from cemt.resources import Dictionary

METHODS = "em", "cooccurrence", "alignments"
_BLOCK_WORDS = 200  # source words whose entries are sorted and written at a time

Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="em (the default), cooccurrence, or alignments, from --alignments or cemt's aligner.",
    ),
]
Alignments = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Count these links: a line such as 0-0 1-2 for each pair, and 1-2:0.9 for an uncertain link.",
    ),
]
Words = Annotated[
    list[str] | None,
    Option(
        "--word",
        metavar="WORD",
        help="Show only this source word; '' is the empty word. Repeat it for several.",
    ),
]
Top = Annotated[int | None, Option(metavar="K", min=1, help="Show each word's K best translations.")]
Floor = Annotated[float, Option(metavar="P", min=0, max=1, help="Leave out probabilities under this.")]
EmptyWord = Annotated[
    bool,
    Option(
        "--empty-word/--no-empty-word",
        help="Without the empty word, EM starts uniform over the words that each source word is seen with.",
    ),
]


def _choose_method(method: str | None, alignments: str | None) -> str:
    """Return the method that `--method` and `--alignments` ask for, or raise InputError if they conflict."""
    method = method or ("em" if alignments is None else "alignments")
    if method not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}, not {method!r}.")
    if alignments is not None and method != "alignments":
        raise InputError(f"--method {method} reads no alignments. Leave out --method or --alignments.")
    return method


def _align_and_count(
    source: str, target: str, rounds: int | None, tokenize: str, lowercase: bool, encoding: str
) -> "Dictionary":
    from cemt.corpus import Bitext, Tokenizer
    from cemt.corpus.text import read_texts
    from cemt.resources import Dictionary
    from cemt.smt.alignment import align_bitext

    tokenizer = Tokenizer(tokenize, lowercase)
    bitext = Bitext(*read_texts([source, target], tokenizer, encoding))
    return Dictionary.from_links(bitext, align_bitext(bitext, iterations=rounds), tokenizer)


def _lines(dictionary: "Dictionary", top: int | None, words: list[str | None]) -> "pa.Buffer":
    """Return the entries of some source words as tab-separated lines."""
    import pyarrow.compute as pc

    from cemt.files.strings import as_lines

    entries = dictionary.entries(words, top).columns
    columns = (pc.cast(column.combine_chunks(), "string").fill_null("") for column in entries)
    return as_lines(pc.binary_join_element_wise(*columns, "\t"))


def dictionary(
    source: SourceText,
    target: TargetText,
    method: Method = None,
    iterations: Iterations = "5",
    empty_word: EmptyWord = True,
    alignments: Alignments = None,
    words: Words = None,
    top: Top = None,
    floor: Floor = 0.0,
    encoding: Encoding = "utf-8",
    tokenize: Tokenize = "unicode",
    lowercase: Lowercase = True,
    device: Device = "cpu",
    output: Output = None,
) -> None:
    """Learn word translation probabilities from parallel text.

    A line holds a source word, a target word and P(target given source), between tabs.
    Each source word's best translation comes first.
    """
    from cemt.console import progress, say
    from cemt.corpus.sentences import check_one_stdin
    from cemt.ops.launch import prefetch_map
    from cemt.resources import Dictionary

    check_one_stdin(source, target, alignments)
    method = _choose_method(method, alignments)
    rounds = parse_iterations(iterations)
    text_options: dict[str, Any] = {"tokenize": tokenize, "lowercase": lowercase, "encoding": encoding}
    with opened(output, filter(None, [source, target, alignments]), format_of(output, "text", "tsv")) as out:
        with progress("Counting"):
            if method == "em":
                trained = Dictionary.train(
                    source, target, rounds, empty_word=empty_word, device=device, **text_options
                )
            elif method == "cooccurrence":
                trained = Dictionary.from_cooccurrences(source, target, **text_options)
            elif alignments is None:
                trained = _align_and_count(source, target, rounds, **text_options)
            else:
                trained = Dictionary.from_alignments(source, target, alignments, **text_options)
        pruned = trained.pruned(floor)
        chosen = [word or None for word in words or ()]
        for word in chosen:
            if not pruned.translations(word, top=1):
                say(f"{word or ''!r} has no translations. Check its spelling, --tokenize and --floor.")
        chosen = chosen or [*sorted(pruned.source)]
        blocks = (chosen[start : start + _BLOCK_WORDS] for start in range(0, len(chosen), _BLOCK_WORDS))
        out.writelines(prefetch_map(partial(_lines, pruned, top), blocks))
