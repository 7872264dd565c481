"""Reading a file of responses. Each response is read by its own layout, so a file may mix vendors."""

from collections.abc import Iterator

from cemt.corpus.formats.input import Block, Input
from cemt.corpus.formats.jsonl import KNOWN_JSON, Record, objects, read_many_records
from cemt.corpus.formats.responses import gemini, ollama
from cemt.corpus.formats.responses.batch import in_request_order
from cemt.corpus.formats.responses.choice import Problem, Translations
from cemt.corpus.formats.responses.hypotheses import HypothesisMaker
from cemt.corpus.formats.responses.wrappers import key_of, unwrap
from cemt.corpus.lists import Lists
from cemt.errors import InputError


def read_responses(file: Input, blocks: Iterator[Block] | None = None) -> Iterator[Lists]:
    """The lists of a file of responses, in the order of its lines or of `blocks`."""
    converter = _Converter(file)
    yield from read_many_records(blocks or objects(file), file, converter.records, KNOWN_JSON)
    if converter.stream.line:
        message = 'the streamed response that starts here has no last chunk, with `"done": true`.'
        raise file.error(converter.stream.line, f"{message} Repeat the request.")


def read_batch(file: Input, in_file_order: str) -> Iterator[Lists]:
    """The lists of a batch's results, in the order of its requests."""
    return read_responses(file, in_request_order(file, in_file_order))


class _Converter:
    """Turns the objects of one file, in order, into records of cemt's JSON Lines."""

    def __init__(self, file: Input) -> None:
        self.hypotheses = HypothesisMaker(file)
        self.stream = ollama.Stream()
        self.failed_line: int | None = None
        self.has_several_sources = False  # whether one response has answered several

    def records(self, value: Record, line: int) -> Iterator[Record]:
        """One record for each source that the object answers."""
        inlined = gemini.inlined_results(value)
        for result in [value] if inlined is None else inlined:
            answers = self._translations(result, line)
            for answer, source in zip(answers, _sources(result, answers), strict=True):
                yield {
                    "key": key_of(result),
                    "source": source,
                    "references": result.get("references"),
                    "hypotheses": self.hypotheses(answer.choices, line),
                }

    def _translations(self, result: Record, line: int) -> list[Translations]:
        if response := unwrap(result):
            vendor, body = response
            complete = self.stream.add(body, line) if vendor is ollama else body
            answers = [] if complete is None else vendor.translations(complete)
            self.has_several_sources |= len(answers) > 1
        else:
            self.stream.clear()  # An error ends a stream.
            answers = [Translations.missing(Problem.FAILED)]
            self.failed_line = self.failed_line or line
        if self.failed_line and self.has_several_sources:
            raise InputError(
                f"the request on line {self.failed_line:,} failed, and requests here have several texts, "
                "so it is unknown how many translations are missing. Repeat it, and replace that line."
            )
        return answers


def _sources(result: Record, answers: list[Translations]) -> list[str | None]:
    """The source of each list: what the caller saved beside the response, or what the response repeats."""
    if len(answers) > 1 and result.get("references"):
        raise InputError("this response has several translations. Give `references` as files instead.")
    if (source := result.get("source")) is None or not answers:
        return [answer.source for answer in answers]
    sources = source if isinstance(source, list) else [source]
    if len(sources) != len(answers):
        raise InputError(f"`source` must have one text for each of the {len(answers):,} translations.")
    return sources
