"""Sources in, lists of hypotheses out, a window of sentences at a time."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import torch

from cemt.corpus import Hypothesis
from cemt.corpus.lists import Lists, is_list
from cemt.errors import InputError
from cemt.files.paths import File
from cemt.generation.decoding import Batch, Decoder
from cemt.generation.prompts import Ids, Prompter
from cemt.generation.settings import Settings
from cemt.resources.pretrained import load_pretrained, quiet

END = "</s>"  # stands for whichever token ends the model's texts
CUT_OFF = "search_cut_off"  # Every hypothesis has it, as a model refuses input without a score that it knows.
BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}

Job = tuple[str, ...]  # a source, and then any translations of it to score

log = logging.getLogger("cemt")


class Translator:
    """A loaded model. A window's lists depend on nothing outside it, so a run can start at any window."""

    def __init__(self, name: File, settings: Settings, device: str = "auto") -> None:
        self.settings = settings
        self.model, self.tokenizer = load_pretrained(name, device, _model_class)
        with quiet():
            self.prompter = Prompter(self.model, self.tokenizer, settings)
            self.decoder = Decoder(self.model, self.prompter, settings)
        self.batch_tokens = settings.batch_tokens or BATCH_TOKENS[self.model.device.type]
        self.window = max(1, self.batch_tokens // 16)

    def check(self, jobs: Sequence[Job], file: str, first: int) -> None:
        """Refuse what is too long for the model. `first` is the place of the first job, from 0."""
        prompter = self.prompter
        with quiet():
            for n, (job, ids) in enumerate(zip(jobs, prompter.inputs([j[0] for j in jobs]), strict=True)):
                output = max((len(prompter.target(job[0], text)) for text in job[1:]), default=2)
                needed = len(ids) + output if prompter.causal else max(len(ids), len(prompter.start) + output)
                if needed > prompter.positions:
                    what = "this or its translation" if job[1:] else "this"
                    message = (
                        f"{what} needs {needed:,} tokens, but the model takes {prompter.positions:,}. "
                        "Split it into sentences."
                    )
                    raise InputError.at(file, first + n + 1, message)

    def translate(self, jobs: Sequence[Job], first: int) -> list[list[Hypothesis]]:
        """The lists of one window."""
        lists = {
            job: [Hypothesis("", 0.0, [END], [0.0], {CUT_OFF: 0})] * max(1, len(job) - 1) for job in jobs
        }
        with quiet(), torch.inference_mode():
            for n, batch in enumerate(self._batches([job for job in lists if "".join(job).strip()])):
                try:
                    lists |= self._lists(batch, zlib.crc32(f"{self.settings.seed} {first} {n}".encode()))
                except torch.OutOfMemoryError:
                    raise InputError(
                        f"The GPU's memory is full. Give --batch-tokens below {self.batch_tokens}."
                    ) from None
        return [list(lists[job]) for job in jobs]

    def _batches(self, jobs: list[Job]) -> Iterator[dict[Job, Ids]]:
        """Jobs of like length with their inputs, longest first so that a lack of memory shows early."""
        inputs = self.prompter.inputs([job[0] for job in jobs]) if jobs else []
        left = sorted(zip(jobs, inputs, strict=True), key=lambda pair: -len(pair[1]))
        while left:
            job, ids = left[0]
            size = max(1, self.batch_tokens // (len(ids) * (len(job) - 1 or self.settings.size)))
            yield dict(left[:size])
            left = left[size:]

    def _lists(self, inputs: dict[Job, Ids], seed: int) -> dict[Job, list[Hypothesis]]:
        jobs, ids = list(inputs), list(inputs.values())
        batch = self.decoder.read(ids)
        heads = ids if self.prompter.causal else [self.prompter.start] * len(ids)
        if jobs[0][1:]:
            return self._scored(jobs, batch, heads)
        return self._searched(jobs, batch, heads, seed)

    def _scored(self, jobs: list[Job], batch: Batch, heads: list[Ids]) -> dict[Job, list[Hypothesis]]:
        of, texts = [n for n, job in enumerate(jobs) for _ in job[1:]], [t for job in jobs for t in job[1:]]
        targets = [self.prompter.target(job[0], text) for job in jobs for text in job[1:]]
        made = map(self._hypothesis, targets, self.decoder.logprobs(batch, heads, targets, of), texts)
        return {job: list(islice(made, len(job) - 1)) for job in jobs}

    def _searched(
        self, jobs: list[Job], batch: Batch, heads: list[Ids], seed: int
    ) -> dict[Job, list[Hypothesis]]:
        ends, size = self.prompter.ends, self.settings.size
        sources = self.prompter.encode([source.strip() for (source,) in jobs])
        limits = [self.settings.max_new_tokens or 3 * len(source) + 30 for source in sources]
        found, logprobs = self.decoder.search(batch, limits, seed)
        made = list(map(self._hypothesis, found, logprobs))
        if cut := {n: [*own, ends[0]] for n, own in enumerate(found) if own[-1] not in ends}:
            # These pay for the end that the model did not choose.
            forced = self.decoder.logprobs(batch, heads, list(cut.values()), [n // size for n in cut])
            for (n, own), values in zip(cut.items(), forced, strict=True):
                made[n] = replace(self._hypothesis(own, values), features={CUT_OFF: 1})
        return {job: sorted(made[n * size : (n + 1) * size], key=_rank) for n, job in enumerate(jobs)}

    def _hypothesis(self, ids: Ids, logprobs: list[float], text: str | None = None) -> Hypothesis:
        if text is None:
            text = self.tokenizer.decode(ids[:-1], clean_up_tokenization_spaces=False).strip()
        return Hypothesis(
            text,
            round(sum(logprobs) / len(ids) ** self.settings.length_penalty, 6),
            [*self.tokenizer.convert_ids_to_tokens(ids[:-1]), END],
            [round(value, 6) for value in logprobs],
            {CUT_OFF: 0},
        )


def _model_class(config: Any) -> str:
    if config.is_encoder_decoder:
        return "AutoModelForSeq2SeqLM"
    if any(name.endswith("ForMaskedLM") for name in config.architectures or ()):
        raise InputError(f"{config.name_or_path} does not write text. Give a translation or chat model.")
    return "AutoModelForCausalLM"


def _is_cut(hypothesis: Hypothesis) -> bool:
    return hypothesis.features == {CUT_OFF: 1}


def _rank(hypothesis: Hypothesis) -> tuple[bool, float]:
    return _is_cut(hypothesis), -(hypothesis.score or 0)


def warn_cut_off(count: int) -> None:
    if count:
        log.warning(
            f"The length limit cut off {count:,} of the hypotheses. They come last in their lists, "
            f"with {CUT_OFF} = 1. Unless the model repeats itself, raise --max-new-tokens."
        )


def generate(
    model: File,
    sources: Sequence[str],
    hypotheses: Sequence[Sequence[str]] | None = None,
    *,
    device: str = "auto",
    **settings: Any,
) -> list[list[Hypothesis]]:
    """Each source's translations, best first, as `Estimator.score` takes them.

    Args:
        model: a name on the Hugging Face hub, or a folder.
        hypotheses: for each source, translations to score in place of a search. They keep their order.
        settings: the fields of `cemt.generation.Settings`, such as `beams`, `samples` and `target_language`.
    """
    if not is_list(sources):
        raise InputError('Give the sources as a list of strings, as in ["il croit"].')
    Lists.given(sources, [[""]] * len(sources) if hypotheses is None else hypotheses)  # checks their shape
    given = [()] * len(sources) if hypotheses is None else hypotheses
    jobs = [
        (source, *(getattr(h, "text", h) for h in own)) for source, own in zip(sources, given, strict=True)
    ]
    translator = Translator(model, Settings(**settings), device)
    windows = {
        first: jobs[first : first + translator.window] for first in range(0, len(jobs), translator.window)
    }
    for first, window in windows.items():
        translator.check(window, "the input", first)
    lists = [own for first, window in windows.items() for own in translator.translate(window, first)]
    warn_cut_off(sum(_is_cut(hypothesis) for own in lists for hypothesis in own))
    return lists
