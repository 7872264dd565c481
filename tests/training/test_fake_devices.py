"""Every network trains a step on torch's fake tensors, which have a device but no data.

As on a GPU, an operation fails if one of its tensors was left on the CPU. The other device is `meta`,
since even fake CUDA tensors need a GPU's driver for their gradients.
"""

from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from cemt.models.lightning import Classifier, Regressor
from cemt.models.networks.bank import Bank, Member
from cemt.models.networks.gru import GRUTagger
from cemt.neural.bert import BertFiles
from cemt.neural.encoder_files import EncoderFiles
from cemt.neural.frozen_encoder import FrozenEncoder
from cemt.neural.network import QualityNetwork
from cemt.store.random_cache import TrainingBatch
from cemt.training.encoder.data_module import RowBatch
from cemt.training.encoder.module import EncoderModule
from cemt.training.encoder.rows import Row
from support.bilingual import sentence
from support.paths import FIXTURES

DEVICE = torch.device("meta")
ENCODER = FIXTURES / "format-5/encoder"
ADAMW = partial(torch.optim.AdamW, lr=0.1)


def train_a_step(module, batch):
    """Move both as Lightning does, take a step, and return the devices of the loss and of the gradients."""
    module.trainer = Mock(num_training_batches=1, current_epoch=0)
    module.log_dict = Mock()
    with FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True):
        module.to(DEVICE)
        module.on_fit_start()
        optimizer = module.make_optimizer(module.parameter_groups())
        loss = module.training_step(module.transfer_batch_to_device(batch, DEVICE, 0), 0)
        loss.backward()
        optimizer.step()
    return {loss.device, *(weights.grad.device for weights in module.parameters() if weights.requires_grad)}


def features(length):
    mask = torch.ones(4, length, dtype=torch.bool)
    return TrainingBatch(torch.ones(4, length, 3), mask, torch.ones(4, length, 2), mask.float())


@pytest.mark.parametrize("module", [Classifier, Regressor])
def test_a_bank_of_mlps(module):
    bank = Bank(3, [Member([0, 1], 2), Member([2], 0)])
    penalties = {"weight": torch.ones_like(bank.weight), "output": 0.1}
    assert train_a_step(module(bank, [0, 1], penalties, ADAMW), features(1)) == {DEVICE}


def test_the_gru():
    module = Classifier(GRUTagger(3), [0], {"project.weight": 0.1}, ADAMW)
    assert train_a_step(module, features(5)) == {DEVICE}


@pytest.mark.parametrize(
    "tuned", [None, {"first": 1, "last": 2, "rank": 2}, {"first": 1, "last": 2, "rank": None}]
)
def test_the_network_over_an_encoder(tuned):
    network, start = (QualityNetwork(BertFiles(ENCODER), [2], 8, 1, 0.25, tuned, 0.1) for _ in range(2))
    encoder = FrozenEncoder(EncoderFiles.open(str(ENCODER)), network.state_layers)
    source, target = encoder.tokenizer([sentence(["house", "river"], german) for german in (False, True)])
    tags = np.ones(len(source) + len(target))
    batch = RowBatch.of([Row(source, target, 1.0, 1.0, tags, tags, 0), Row(source, target)], encoder)
    assert train_a_step(EncoderModule(network, 1, ADAMW, start=start, encoder_rate=0.1), batch) == {DEVICE}


def test_a_tensor_that_is_left_on_the_cpu_is_found():
    class Forgetful(torch.nn.Linear):
        def forward(self, features, mask):
            return super().forward(features + torch.ones(3))

    with pytest.raises(RuntimeError, match="same device"):
        train_a_step(Classifier(Forgetful(3, 1), [0], {}, ADAMW), features(1))
