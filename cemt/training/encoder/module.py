"""The LightningModule that trains the network's outputs together."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from cemt.metrics import IROC
from cemt.models.lightning import FittedModule
from cemt.neural.network import Judgement, QualityNetwork
from cemt.training.encoder.data_module import RowBatch

_ROWS, _PIECES = 32, 800  # Losses are summed and divided by these, so a row weighs the same in every batch.
# The weight of each loss. These were chosen on validation data.
_WEIGHTS = {"quality": 1.0, "intact": 1.0, "piece_quality": 4.0, "piece_intact": 3.0}
_MADE_UP_WEIGHT, _MADE_UP_QUALITY = 0.2, 0.8  # A correct row that was made up should be at least this good.
_STRICTNESS_RATE = 10  # The corpora's offsets learn so much faster than the network, or it would learn them.
_WARM_UP = 0.05  # the share of the steps in which the learning rate rises
_MAX_GRADIENT = 2.0


class EncoderModule(FittedModule):
    """Trains a `QualityNetwork` on `RowBatch`es.

    Each corpus' raters are strict in their own measure. That goes into an offset for the corpus, which is not
    saved, so that the network does not take a language for a sign of quality.

    Args:
        corpora: how many there are.
        start: the network that training goes on from. Its outputs stand in for the labels that a row lacks,
            so that ratings alone do not spoil the words, nor tags the sentences.
        encoder_rate: the learning rate of the encoder's own weights, if those are trained.
    """

    network: QualityNetwork

    def __init__(
        self,
        network: QualityNetwork,
        corpora: int,
        optimizer: Callable[[Iterable[Any]], Optimizer],
        scheduler: Callable[[Optimizer], LRScheduler] | None = None,
        start: QualityNetwork | None = None,
        encoder_rate: float | None = None,
    ) -> None:
        super().__init__(network, optimizer, scheduler)
        self.strictness = nn.Parameter(torch.zeros(corpora, 3))  # for sentences, source words and words
        self.start, self.encoder_rate = start and start.requires_grad_(False), encoder_rate
        self.sentence_iroc, self.piece_iroc = IROC(), IROC()

    def forward(self, batch: RowBatch) -> Judgement:
        """Return the network's judgement of each row, as the row's raters would give it."""
        return self._as_rated(self.network(batch.passages), batch)

    def _as_rated(self, of_passages: Judgement, batch: RowBatch) -> Judgement:
        judgement, passages = _of_rows(of_passages, batch), batch.passages
        offsets = _STRICTNESS_RATE * (self.strictness - self.strictness.mean(0))
        of_rows = offsets[batch.corpora] * (batch.corpora >= 0)[:, None]
        of_source, of_target = of_rows[passages.pairs, 1:, None].unbind(1)
        return judgement._replace(
            quality=judgement.quality + of_rows[:, 0],
            piece_quality=judgement.piece_quality + torch.where(passages.is_source, of_source, of_target),
        )

    def training_step(self, batch: RowBatch, index: int) -> Tensor:
        of_passages = self.network(batch.passages)
        outputs = self._as_rated(of_passages, batch)
        loss = self._loss(outputs, self._with_start_outputs(batch, of_passages, outputs.quality))
        self.log_epoch({"train/loss": loss.detach()})
        return loss

    def validation_step(self, batch: RowBatch, index: int) -> None:
        outputs, targets = self(batch), batch.targets
        no_intact = targets._replace(intact=torch.full_like(targets.intact, torch.nan))
        self.log_epoch({"val/loss": self._loss(outputs, batch._replace(targets=no_intact))})
        rated, tagged = ~targets.quality.isnan(), ~targets.piece_quality.isnan() & batch.passages.is_target
        self.sentence_iroc.update(outputs.logits[rated].nan_to_num(), (targets.quality[rated] >= 0).float())
        self.piece_iroc.update(outputs.piece_logits[tagged].nan_to_num(), targets.piece_quality[tagged])
        self.log_dict(
            {"val/sentence_iroc": self.sentence_iroc, "val/piece_iroc": self.piece_iroc}, batch_size=1
        )

    def _with_start_outputs(self, batch: RowBatch, of_passages: Judgement, quality: Tensor) -> RowBatch:
        """Give each labelled row the outputs of `start` in place of the quality targets that it lacks."""
        if self.start is None:
            return batch
        targets, labelled = batch.targets, batch.corpora >= 0
        lacks = targets.quality.isnan() & labelled
        with torch.no_grad():
            known = _of_rows(self.start.eval().judge(batch.passages), batch)
            scored = _of_rows(self.network.for_scoring(of_passages, batch.passages), batch)
            # Scoring blends the words in, so the quality must make up for their change.
            quality = quality + known.quality - scored.quality
        piece_lacks = (
            targets.piece_quality.isnan() & labelled[batch.passages.pairs, None] & batch.passages.mask
        )
        targets = targets._replace(
            quality=torch.where(lacks, quality, targets.quality),
            piece_quality=torch.where(piece_lacks, known.piece_quality.sigmoid(), targets.piece_quality),
        )
        return batch._replace(targets=targets)

    def _loss(self, outputs: Judgement, batch: RowBatch) -> Tensor:
        targets, labelled = batch.targets, batch.corpora >= 0
        correct = _MADE_UP_WEIGHT * (~labelled & (targets.intact == 1))
        correct_pieces = correct[batch.passages.pairs, None] * batch.passages.mask
        log_loss = partial(_known, functional.binary_cross_entropy_with_logits)
        losses = {
            "quality": _known(functional.huber_loss, outputs.quality, targets.quality)
            + correct * (_MADE_UP_QUALITY - outputs.quality).relu().square() / 2,
            "intact": log_loss(outputs.intact, targets.intact),
            "piece_quality": log_loss(outputs.piece_quality, targets.piece_quality)
            - correct_pieces * functional.logsigmoid(outputs.piece_quality),
            "piece_intact": log_loss(outputs.piece_intact, targets.piece_intact),
        }
        means = (
            _WEIGHTS[name] * loss.sum() / (_PIECES if loss.ndim > 1 else _ROWS)
            for name, loss in losses.items()
        )
        return torch.stack(list(means)).sum()

    def configure_gradient_clipping(
        self,
        optimizer: Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: Any = None,
    ) -> None:
        self.clip_gradients(optimizer, gradient_clip_val or _MAX_GRADIENT, gradient_clip_algorithm)

    def parameter_groups(self) -> Iterable[Any]:
        tuned = self.network.tuned
        of_encoder = set(tuned.layers.parameters()) if tuned and self.encoder_rate else set()
        trained = [weights for weights in self.parameters() if weights.requires_grad]
        return [
            {"params": [weights for weights in trained if weights not in of_encoder]},
            {
                "params": [weights for weights in trained if weights in of_encoder],
                "lr": self.encoder_rate or 0,
            },
        ]

    def rate_schedule(self) -> Callable[[int], float]:
        return partial(_rise_and_fall, self.trainer.estimated_stepping_batches)


def _of_rows(of_passages: Judgement, batch: RowBatch) -> Judgement:
    return of_passages.of_pairs(batch.passages.pairs, batch.passages.mask.sum(1))


def _known(loss: Callable[..., Tensor], outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the loss of each output, or 0 where its target is NaN."""
    return loss(outputs, targets.nan_to_num(), reduction="none") * ~targets.isnan()


def _rise_and_fall(steps: float, step: int) -> float:
    """Return the share of the learning rate to use at a step. It stays at 1 if the steps have no limit."""
    if not 0 < steps < float("inf"):
        return 1.0
    return max(min((step + 1) / (_WARM_UP * steps + 1), 1 - step / steps), 0)
