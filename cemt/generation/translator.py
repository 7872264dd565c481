"""Translating with a Hugging Face model.

Sentences are taken a window at a time: a run of consecutive sentences, which are batched by length.
"""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import torch

from cemt.corpus import Hypothesis
from cemt.corpus.lists import Lists, is_list
from cemt.errors import InputError
from cemt.files.paths import File
from cemt.generation.decoding import Batch, Decoder
from cemt.generation.prompts import Ids, Prompter
from cemt.generation.settings import Settings
from cemt.neural.pretrained import load_pretrained, quiet

END = "</s>"  # stands for whichever token ends the model's texts
# Every hypothesis has this score, since a confidence model refuses input that lacks one it was trained with.
CUT_OFF = "search_cut_off"
BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}

Job = tuple[str, ...]  # a source, and then any translations of it to score

log = logging.getLogger("cemt")


class Translator:
    """A loaded model with its settings, which translates a window of sentences at a time.

    A window's results depend on nothing outside it, so a run can resume at any window.
    """

    def __init__(self, name: File, settings: Settings, device: str = "auto") -> None:
        self.settings = settings
        self.model, self.tokenizer = load_pretrained(name, device, _model_class)
        with quiet():
            self.prompter = Prompter(self.model, self.tokenizer, settings)
            self.decoder = Decoder(self.model, self.prompter, settings)
        self.batch_tokens = settings.batch_tokens or BATCH_TOKENS[self.model.device.type]
        self.window = max(1, self.batch_tokens // 16)

    def check(self, jobs: Sequence[Job], file: str, first: int) -> None:
        """Raise InputError for a job that the model cannot read. `first` is the first job's index."""
        with quiet():
            inputs = self.prompter.inputs([job[0] for job in jobs])
            for line, (job, ids) in enumerate(zip(jobs, inputs, strict=True), first + 1):
                if problem := self._problem(ids, [self.prompter.target(job[0], text) for text in job[1:]]):
                    what = "this or its translation" if job[1:] else "this"
                    raise InputError.at(file, line, f"{what} {problem}")

    def _problem(self, ids: Ids, targets: list[Ids]) -> str | None:
        """Say why the model cannot read an input with these translations, and what to do, unless it can."""
        prompter = self.prompter
        output = max(map(len, targets), default=2)
        needed = len(ids) + output if prompter.causal else max(len(ids), len(prompter.start) + output)
        if needed > prompter.max_length:
            limit = prompter.max_length
            return f"needs {needed:,} tokens, but the model takes {limit:,}. Split it into sentences."
        written = chain(ids if prompter.causal else (), *targets)
        if (highest := max(written, default=0)) >= self.decoder.vocabulary_size:
            token = self.tokenizer.convert_ids_to_tokens(highest)
            return f"has {token}, a token that the model lacks. Remove it."
        return None

    def translate(self, jobs: Sequence[Job], first: int) -> list[list[Hypothesis]]:
        """Return the hypotheses of each job in a window. `first`, the first job's index, seeds sampling."""
        lists = {
            job: [Hypothesis("", 0.0, [END], [0.0], {CUT_OFF: 0})] * max(1, len(job) - 1) for job in jobs
        }
        with quiet(), torch.inference_mode():
            for n, batch in enumerate(self._batches([job for job in lists if "".join(job).strip()])):
                try:
                    lists |= self._translate_batch(
                        batch, zlib.crc32(f"{self.settings.seed} {first} {n}".encode())
                    )
                except torch.OutOfMemoryError:
                    raise InputError(
                        f"The GPU's memory is full. Give --batch-tokens below {self.batch_tokens}."
                    ) from None
        return [list(lists[job]) for job in jobs]

    def _batches(self, jobs: list[Job]) -> Iterator[dict[Job, Ids]]:
        """Yield batches of jobs with their input ids, longest first, so that a lack of memory shows early."""
        inputs = self.prompter.inputs([job[0] for job in jobs]) if jobs else []
        remaining = sorted(zip(jobs, inputs, strict=True), key=lambda pair: -len(pair[1]))
        while remaining:
            job, ids = remaining[0]
            size = max(1, self.batch_tokens // (len(ids) * (len(job) - 1 or self.settings.list_size)))
            yield dict(remaining[:size])
            remaining = remaining[size:]

    def _translate_batch(self, inputs: dict[Job, Ids], seed: int) -> dict[Job, list[Hypothesis]]:
        jobs, ids = list(inputs), list(inputs.values())
        batch = self.decoder.encode(ids)
        prefixes = ids if self.prompter.causal else [self.prompter.start] * len(ids)
        if jobs[0][1:]:
            return self._score(jobs, batch, prefixes)
        return self._search(jobs, batch, prefixes, seed)

    def _score(self, jobs: list[Job], batch: Batch, prefixes: list[Ids]) -> dict[Job, list[Hypothesis]]:
        """Score the translations that each job brings."""
        input_rows = [n for n, job in enumerate(jobs) for _ in job[1:]]
        texts = [text for job in jobs for text in job[1:]]
        targets = [self.prompter.target(job[0], text) for job in jobs for text in job[1:]]
        hypotheses = map(
            self._hypothesis, targets, self.decoder.logprobs(batch, prefixes, targets, input_rows), texts
        )
        return {job: list(islice(hypotheses, len(job) - 1)) for job in jobs}

    def _search(
        self, jobs: list[Job], batch: Batch, prefixes: list[Ids], seed: int
    ) -> dict[Job, list[Hypothesis]]:
        """Search for each job's translations, and sort them best first."""
        end, size = self.prompter.ends[0], self.settings.list_size
        sources = self.prompter.encode([source.strip() for (source,) in jobs])
        limits = [self.settings.max_new_tokens or 3 * len(source) + 30 for source in sources]
        outputs, logprobs = self.decoder.search(batch, limits, seed)
        hypotheses = list(map(self._hypothesis, outputs, logprobs))
        if cut_off := {n: [*ids, end] for n, ids in enumerate(outputs) if not self.prompter.is_end(ids[-1])}:
            # These are scored again, with the end token that the model did not choose.
            forced = self.decoder.logprobs(
                batch, prefixes, list(cut_off.values()), [n // size for n in cut_off]
            )
            for (n, ids), values in zip(cut_off.items(), forced, strict=True):
                hypotheses[n] = replace(self._hypothesis(ids, values), features={CUT_OFF: 1}, cut_off=True)
        return {job: sorted(hypotheses[n * size : (n + 1) * size], key=_rank) for n, job in enumerate(jobs)}

    def _hypothesis(self, ids: Ids, logprobs: list[float], text: str | None = None) -> Hypothesis:
        """Make the hypothesis of some token ids, of which the last ends it."""
        tokens = self.tokenizer.convert_ids_to_tokens(ids[:-1])
        score = sum(logprobs) / len(ids) ** self.settings.length_penalty
        if last_piece := self.prompter.line_ends.get(ids[-1]):  # After it, the end is certain.
            tokens, logprobs = [*tokens, last_piece], [*logprobs, 0.0]
        if text is None:
            text = self.tokenizer.decode(ids if last_piece else ids[:-1], clean_up_tokenization_spaces=False)
            text = (text.partition("\n")[0] if last_piece else text).strip()
        return Hypothesis(
            text, round(score, 6), [*tokens, END], [round(value, 6) for value in logprobs], {CUT_OFF: 0}
        )


def _model_class(config: Any) -> str:
    if config.is_encoder_decoder:
        return "AutoModelForSeq2SeqLM"
    if any(name.endswith("ForMaskedLM") for name in config.architectures or ()):
        raise InputError(f"{config.name_or_path} does not write text. Give a translation or chat model.")
    return "AutoModelForCausalLM"


def _rank(hypothesis: Hypothesis) -> tuple[bool, float]:
    return bool(hypothesis.cut_off), -(hypothesis.score or 0)


def warn_cut_off(count: int) -> None:
    """Warn that so many hypotheses reached the length limit, if any did."""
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
    """Translate with a Hugging Face model. Return each source's hypotheses, best first.

    The result is in the form that `Estimator.score` takes.

    Args:
        model: a name on the Hugging Face hub, or a folder.
        hypotheses: for each source, translations to score in place of a search. They keep their order.
        settings: the fields of `cemt.generation.Settings`, such as `beams`, `samples` and `target_language`.
    """
    if not is_list(sources):
        raise InputError('Give the sources as a list of strings, as in ["il croit"].')
    Lists.from_translations(
        sources, [[""]] * len(sources) if hypotheses is None else hypotheses
    )  # checks their shape
    to_score = [()] * len(sources) if hypotheses is None else hypotheses
    jobs = [
        (source, *(getattr(h, "text", h) for h in translations))
        for source, translations in zip(sources, to_score, strict=True)
    ]
    translator = Translator(model, Settings(**settings), device)
    windows = {
        first: jobs[first : first + translator.window] for first in range(0, len(jobs), translator.window)
    }
    for first, window in windows.items():
        translator.check(window, "the input", first)
    lists = [nbest for first, window in windows.items() for nbest in translator.translate(window, first)]
    warn_cut_off(sum(bool(hypothesis.cut_off) for nbest in lists for hypothesis in nbest))
    return lists
