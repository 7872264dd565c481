"""Training the network on one fold: from the data's labels to an `EncoderModel`."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cemt.console import say, track
from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.neural.bert import BertFiles
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.encoder_model import EncoderModel
from cemt.neural.frozen_encoder import FrozenEncoder
from cemt.neural.network import QualityNetwork
from cemt.neural.pieces import Pieces
from cemt.neural.pretrained import torch_device
from cemt.neural.state_cache import StateCache
from cemt.store.entries import digest
from cemt.training.config import Config
from cemt.training.config.model import EncoderConfig
from cemt.training.data import Fold, RunData
from cemt.training.encoder.data_module import EncoderDataModule, RowBatch
from cemt.training.encoder.module import EncoderModule
from cemt.training.encoder.planted_rows import Planter, correct_pairs
from cemt.training.encoder.rows import Row, labelled_hypotheses, labelled_rows
from cemt.training.lightning.devices import from_first_rank, rank, wait_for_ranks, world_size
from cemt.training.lightning.optimizers import optimizer_and_scheduler
from cemt.training.lightning.trainer import Fitter
from cemt.training.task import Task

_BLOCK = 256  # texts that are encoded and stored at once
_STANDARDISING_ROWS = 300
_NEW_RATE, _ADAPTING_RATE = 1.5e-3, 4e-4  # the learning rates by default


def fit_network(config: Config, data: RunData, fold: Fold, folder: Path) -> EncoderModel:
    """Train the network on the levels that the run has labels for. Every rank calls this."""
    settings = config.model
    assert isinstance(settings, EncoderConfig)
    tasks = [Task.of(config, fold, level) for level in data.selections]
    for task in tasks:
        task.check()
    start = data.start.resources.network if data.start else None
    if settings.word_share and not start and not any(LEVELS[task.level].has_tags for task in tasks):
        raise InputError("model.word_share needs labels for words. Give some, or set it to 0.")
    files = (
        start.encoder
        if start
        else from_first_rank(partial(EncoderFiles.open, settings.encoder, settings.revision))
    )
    bert = BertFiles(files.folder)
    arguments = _arguments(settings, bert, start)
    torch.manual_seed(config.seed)
    if start:
        network = start.network(tuned=arguments["tuned"], dropout=settings.dropout)
    else:
        network = QualityNetwork(bert, **arguments, dropout=settings.dropout)
    encoder = FrozenEncoder(files, network.state_layers, torch_device(config.device))
    cache = StateCache(encoder, data.dataset.store.state_folder)

    train, val = _rows(config, settings, data, tasks, cache)
    if not start:
        sample = np.random.default_rng(0).permutation(len(train))[:_STANDARDISING_ROWS]
        network.standardise_like(RowBatch.of([train[index] for index in sample], cache).passages)
    rate = settings.learning_rate or (_ADAPTING_RATE if start else _NEW_RATE)
    module = EncoderModule(
        network,
        len(data.parts),
        *optimizer_and_scheduler(settings, rate, fused=False),
        start=start.network(tuned=arguments["tuned"]) if start else None,
        encoder_rate=settings.encoder_learning_rate if settings.tuning == "whole" else None,
    )
    code = data.dataset.store.code_key(QualityNetwork, EncoderModule, Planter)
    key = digest(
        data.dataset.key, fold.split.train, asdict(settings), files, start and start.fingerprint, code
    )
    fitter = Fitter(config, folder, Path(fold.name, "network").as_posix())
    batches = EncoderDataModule(train, val, cache, settings.batch_pieces, config.seed)
    [epoch] = fitter.fit(module, batches, key, 0.5 / len(val), "Training the network")
    weights = network.trained_weights()
    if not all(np.isfinite(values).all() for values in weights.values()):
        raise InputError("The network has diverged. Lower model.learning_rate.")
    made_up = sum(row.corpus < 0 for row in train)
    say(
        f"network: {len(train) - made_up:,} labelled and {made_up:,} made-up translations (epoch {epoch})",
        "dim",
    )
    return EncoderModel(
        files, arguments, weights, data.tokenizer, config.device, data.dataset.store.state_folder
    )


def _arguments(settings: EncoderConfig, bert: BertFiles, start: EncoderModel | None) -> dict[str, Any]:
    """Return the arguments of `QualityNetwork` that are saved with it. Those of a `start` stay."""
    layers = settings.layers or sorted({max(bert.depth // 2, 1), max(3 * bert.depth // 4, 1)})
    new = {key: getattr(settings, key) for key in ("hidden", "depth", "word_share")}
    new |= {"layers": layers, "tuned": None}
    arguments: dict[str, Any] = dict(start.arguments) if start else new
    top = max(arguments["layers"])
    if top > bert.depth:
        raise InputError(f"model.layers must be from 0 to {bert.depth}, which is the encoder's last.")
    if settings.tuning == "adapters" and settings.adapted_layers > top:
        raise InputError(f"model.adapted_layers must be from 1 to {top}, which is the last of model.layers.")
    tuned = {
        "adapters": {"first": top - settings.adapted_layers, "last": top, "rank": settings.adapter_rank},
        "whole": {"first": 0, "last": bert.depth, "rank": None},
    }.get(settings.tuning)
    if arguments["tuned"] not in (None, tuned):
        saved = arguments["tuned"]
        count = saved["last"] - saved["first"]
        keys = f"adapters model.adapted_layers={count} model.adapter_rank={saved['rank']}"
        raise InputError(
            f"model.from has tuned layers. Go on with model.tuning={keys if saved['rank'] else 'whole'}."
        )
    return arguments | {"tuned": tuned}


def _rows(
    config: Config, settings: EncoderConfig, data: RunData, tasks: Sequence[Task], cache: StateCache
) -> tuple[list[Row], list[Row]]:
    """Return the training rows, with made-up ones, and the validation rows. Their states are stored."""
    split, tokenizer = tasks[0].fold.split, cache.encoder.tokenizer
    hypotheses = labelled_hypotheses(data, tasks, split.train)
    train = labelled_rows(hypotheses, data.tokenizer, tokenizer)
    val = labelled_rows(labelled_hypotheses(data, tasks, split.val), data.tokenizer, tokenizer)
    prepare = partial(_store_states, cache, world_size(config.trainer))

    shares = {kind: share * config.planted.share for kind, share in settings.planted.items()}
    planter = Planter(
        tokenizer, cache, prepare, shares, settings.phrase_share * config.planted.share, config.seed
    )
    languages = [part.checker.languages for part in data.parts]
    limit = settings.planted_sentences if config.planted.share else 0
    for language, pairs in correct_pairs(hypotheses, languages, limit, config.seed).items():
        train += planter.rows(pairs, language)
    prepare([text for row in [*train, *val] for text in (row.source, row.target)])
    return train, val


def _store_states(cache: StateCache, ranks: int, texts: Sequence[Pieces]) -> None:
    """Encode the texts that the cache lacks. Each rank takes its share, and a stop loses one block."""
    share = list(dict.fromkeys(texts))[rank() :: ranks]
    for start in track("Encoding", starts := range(0, len(share), _BLOCK), len(starts)):
        cache.add([sentence for text in share[start : start + _BLOCK] for sentence in text.sentences])
    wait_for_ranks()
