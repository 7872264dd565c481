"""Training a bank of MLPs on a matrix of rows."""

from functools import partial

import torch

from cemt.models import MLP
from cemt.models.lightning import Classifier, Regressor
from cemt.models.networks.bank import Bank
from cemt.training.config.parsing import config_of
from cemt.training.lightning.data_module import RowsDataModule
from cemt.training.lightning.trainer import Fitter
from support.rows import on_disk


def fit_bank(
    folder, train, val, members, *settings, optimizer=torch.optim.Adam, regression=False, cache_rows=100_000
):
    """Each member as an MLP, with its best epoch. The last column of the rows is the label."""
    inputs = train.shape[1] - 1
    bank = Bank(inputs, members)
    module = (Regressor if regression else Classifier)(
        bank, [0] * len(members), {"weight": 1e-3}, partial(optimizer, lr=0.03)
    )
    rows = on_disk(folder / "train", train, inputs), on_disk(folder / "val", val, inputs)
    fitter = Fitter(config_of(["trainer.max_epochs=5", "trainer.patience=5", *settings]), folder)
    epochs = fitter.fit(module, RowsDataModule(*rows, 500, cache_rows, 0), "bank", 0.0, "Training")
    networks = [
        MLP(*(part.detach().numpy().copy() for part in bank.weights_of(index)))
        for index in range(len(members))
    ]
    return list(zip(networks, epochs, strict=True))
