"""Running the model on a batch of token ids: searching for translations, and scoring existing ones."""

from collections.abc import Sequence
from typing import Any

import torch

from cemt.generation.prompts import Ids, Prompter
from cemt.generation.recorder import LogprobRecorder
from cemt.generation.settings import Settings

SCORES_AT_ONCE = 2**25  # hypotheses × steps × vocabulary
MIN_LOGPROB = -1e4  # for a token that the model rules out

Batch = tuple[torch.Tensor, torch.Tensor, Any]  # padded inputs, their mask, and any encoder's output


class Decoder:
    """Searches and scores with a model. Log-probabilities are the model's, before temperature or top-p."""

    def __init__(self, model: Any, prompter: Prompter, settings: Settings) -> None:
        self.model, self.prompter, self.settings = model, prompter, settings
        self.vocabulary_size = model.get_output_embeddings().weight.shape[0]
        self.banned_ids = prompter.banned_ids(self.vocabulary_size)
        self.pad = prompter.ends[0] if (pad := prompter.tokenizer.pad_token_id) is None else pad
        search = (
            {
                "do_sample": True,
                "temperature": float(settings.temperature),
                "top_p": settings.top_p,
                "top_k": 0,
            }
            if settings.samples
            else {"num_beams": settings.list_size, "length_penalty": settings.length_penalty}
        )
        # Drop the model's search settings. One that forces an end at the length limit would hide a cut-off.
        model.generation_config = type(model.generation_config)(
            eos_token_id=prompter.ends,
            pad_token_id=self.pad,
            decoder_start_token_id=prompter.start[0] if prompter.start else None,
        )
        self.options = search | {"num_return_sequences": settings.list_size}

    def encode(self, inputs: Sequence[Ids]) -> Batch:
        """Pad the inputs into a batch, and run the encoder if the model has one."""
        ids, mask = self._padded(inputs, "left" if self.prompter.causal else "right")
        if self.prompter.causal:
            return ids, mask, None
        return ids, mask, self.model.get_encoder()(input_ids=ids, attention_mask=mask)

    def search(self, batch: Batch, limits: Sequence[int], seed: int) -> tuple[list[Ids], list[list[float]]]:
        """Generate translations. Return the token ids of all the hypotheses, and their log-probabilities.

        The hypotheses of one input are together. One that reached its length limit has no end token.
        """
        ids, mask, encoded = batch
        prefix = ids
        arguments = {}
        if encoded is not None:
            prefix = ids.new_tensor([self.prompter.start] * len(ids))
            arguments = {"decoder_input_ids": prefix, "encoder_outputs": _encoder_rows(encoded, slice(None))}
        prefix_length = prefix.shape[1]
        limits = [min(limit, self.prompter.max_length - prefix_length - 1) for limit in limits]
        group_limits = ids.new_tensor(limits).repeat_interleave(self.settings.samples or 1)
        # As `eos_token_id`, each of these thousands would make beam search try more tokens at every step.
        line_ends = ids.new_tensor(list(self.prompter.line_ends))
        recorder = LogprobRecorder(prefix_length, group_limits, ids.new_tensor(self.banned_ids), line_ends)
        with torch.random.fork_rng([ids.device] if ids.is_cuda else []):
            (torch.cuda.manual_seed if ids.is_cuda else torch.default_generator.manual_seed)(seed)
            rows = self.model.generate(
                input_ids=ids,
                attention_mask=mask,
                max_new_tokens=max(limits),
                logits_processor=[recorder.process],
                stopping_criteria=[recorder.stop],
                **arguments | self.options,
            )[:, prefix_length:]
        hypotheses = [
            self._until_end(row[: limits[n // self.settings.list_size]])
            for n, row in enumerate(rows.tolist())
        ]
        values = recorder.logprobs(rows).clamp(min=MIN_LOGPROB).tolist()
        return hypotheses, [logprobs[: len(row)] for row, logprobs in zip(hypotheses, values, strict=True)]

    def logprobs(
        self, batch: Batch, prefixes: Sequence[Ids], targets: Sequence[Ids], input_rows: Ids
    ) -> list[list[float]]:
        """Return the log-probability of each token of each target, by forced decoding.

        Target n translates the input `input_rows[n]` of the batch, and follows that input's prefix.
        """
        _, mask, encoded = batch
        steps = max(map(len, targets)) + max(map(len, prefixes)) - min(map(len, prefixes))
        block_size = max(1, SCORES_AT_ONCE // (steps * self.vocabulary_size))
        results = []
        for first in range(0, len(targets), block_size):
            rows, block = input_rows[first : first + block_size], targets[first : first + block_size]
            # Padding on the right needs no mask, as no token sees what follows it.
            ids, _ = self._padded(
                [prefixes[row] + target for row, target in zip(rows, block, strict=True)], "right"
            )
            if encoded is None:
                scored_steps = ids.shape[1] - min(len(prefixes[row]) for row in rows)
                arguments = {"input_ids": ids[:, :-1], "logits_to_keep": scored_steps}
            else:
                arguments = {"decoder_input_ids": ids[:, :-1], "attention_mask": mask[rows]}
                arguments["encoder_outputs"] = _encoder_rows(encoded, rows)
            logits = self.model(**arguments, use_cache=False).logits  # [rows, last steps, vocabulary]
            skipped = ids.shape[1] - logits.shape[1]
            chosen = logits.log_softmax(-1, dtype=torch.float32).gather(-1, ids[:, skipped:, None])
            for row, target, values in zip(
                rows, block, chosen[..., 0].clamp(min=MIN_LOGPROB).tolist(), strict=True
            ):
                results.append(values[len(prefixes[row]) - skipped :][: len(target)])
        return results

    def _until_end(self, ids: Ids) -> Ids:
        """Return the ids up to and including the first end token."""
        return next((ids[: n + 1] for n, id in enumerate(ids) if self.prompter.is_end(id)), ids)

    def _padded(self, rows: Sequence[Ids], side: str) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the rows padded on one side, and their attention mask."""
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, -1, side)
        ids = ids.to(self.model.device)
        return ids.where(ids >= 0, self.pad), (ids >= 0).long()


def _encoder_rows(encoded: Any, rows: Ids | slice) -> Any:
    """Return some rows of an encoder's output, as a new object: `generate` modifies the one that it gets."""
    return type(encoded)(last_hidden_state=encoded.last_hidden_state[rows])
