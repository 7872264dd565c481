"""Recording the model's log-probabilities during `generate`, with only one step's scores in memory."""

import torch


class LogprobRecorder:
    """Records the log-probability of each token that transformers' search tries.

    At each step, `process` sees the scores before temperature or top-p changes them, and then `stop` sees the
    extended rows. Beams change order, so a row is identified by its tokens, among the rows of its group.
    A group is one source's beams, or one sample.

    Args:
        prefix_length: how many tokens precede the translation.
        limits: each group's length limit, in tokens.
        banned_ids: the tokens that the search may not choose.
        end_ids: tokens that end a row, beside those that the search knows of.
    """

    def __init__(
        self, prefix_length: int, limits: torch.Tensor, banned_ids: torch.Tensor, end_ids: torch.Tensor
    ) -> None:
        self.prefix_length, self.limits = prefix_length, limits
        self.banned_ids, self.end_ids = banned_ids, end_ids
        self.steps: list[tuple[torch.Tensor, torch.Tensor]] = []  # rows, and their last tokens' values

    def process(self, rows: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """As a logits processor, keep this step's log-probabilities and rule out the banned tokens."""
        self.rows = rows[:, self.prefix_length :]
        # Beam search has normalised its scores already.
        self.scores = scores if len(rows) > len(self.limits) else scores.log_softmax(-1)
        return scores.index_fill(1, self.banned_ids, -torch.inf)

    def stop(self, rows: torch.Tensor, scores: object, **_: object) -> torch.Tensor:
        """As a stopping criterion, record the new tokens, and return which rows end or are at their limit."""
        tried = rows[:, self.prefix_length :]
        self.steps.append((tried.int(), self.scores[self._find(tried[:, :-1], self.rows), tried[:, -1]]))
        at_limit = self.limits.repeat_interleave(len(rows) // len(self.limits)) <= tried.shape[1]
        return at_limit | torch.isin(tried[:, -1], self.end_ids)

    def logprobs(self, hypotheses: torch.Tensor) -> torch.Tensor:
        """Return the log-probabilities of the search's result, as a tensor of [hypotheses, steps].

        Values after a hypothesis' end token mean nothing.
        """
        steps = self.steps[: hypotheses.shape[1]]
        return torch.stack(
            [values[self._find(hypotheses[:, : rows.shape[1]], rows)] for rows, values in steps], 1
        )

    def _find(self, rows: torch.Tensor, among: torch.Tensor) -> torch.Tensor:
        """Return the index in `among` of each row, within the row's group."""
        shape = len(self.limits), -1
        same = rows.unflatten(0, shape)[:, :, None] == among.unflatten(0, shape)[:, None]
        indices = torch.arange(len(among), device=among.device).view(shape)
        return indices.gather(1, same.all(-1).byte().argmax(-1)).flatten()
