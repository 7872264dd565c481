"""The bank of MLPs, the scaler and calibration."""

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

from cemt.models import MLP, Calibration, Scaler
from cemt.models.calibration import sigmoid
from cemt.models.networks.bank import Bank, Member
from support.banks import fit_bank


def redundant(sources, seed):
    """Rows in runs of 50 that are much alike, as those of an N-best list are. The label is last."""
    rng = np.random.default_rng(seed)
    x = np.repeat(rng.normal(size=(sources, 4)), 50, 0) + 0.3 * rng.normal(size=(sources * 50, 4))
    return np.c_[x, rng.random(len(x)) < sigmoid(x[:, 0] + 2 * x[:, 1] * x[:, 2])].astype(np.float32)


def loss(network):
    rows = redundant(400, 2)
    return log_loss(rows[:, 4], sigmoid(network(rows[:, :4].T.copy())))


def test_the_cache_trains_as_well_as_a_full_shuffle(tmp_path):
    rows, val, members = redundant(600, 0), redundant(100, 1), [Member(range(4), 20), Member(range(4), 0)]
    (cached, _), (linear, _) = fit_bank(tmp_path / "cached", rows, val, members, cache_rows=3000)
    (shuffled, _), _ = fit_bank(
        tmp_path / "shuffled", np.random.default_rng(0).permutation(rows), val, members
    )
    assert loss(cached) == pytest.approx(loss(shuffled), abs=0.005)
    assert loss(cached) < loss(linear) - 0.1


@pytest.mark.parametrize(("optimizer", "regression"), [(torch.optim.Adam, False), (torch.optim.SGD, True)])
def test_a_member_learns_in_a_bank_what_it_does_alone(tmp_path, optimizer, regression):
    data, member = (redundant(40, 0), redundant(100, 1)), Member([0, 2], 3)
    options = {"optimizer": optimizer, "regression": regression}
    [(alone, epoch)] = fit_bank(tmp_path / "alone", *data, [member], **options)
    _, (in_bank, epoch_in_bank) = fit_bank(
        tmp_path / "bank", *data, [Member(range(4), 9, 0.4), member], **options
    )
    assert epoch_in_bank == epoch
    np.testing.assert_allclose(in_bank.weight, alone.weight, atol=1e-4)


def test_scoring_computes_what_training_does():
    bank, rows = Bank(4, [Member(range(4), 5), Member([1, 3], 2)]), redundant(12, 0)[:, :4]
    for parameter in bank.parameters():
        torch.nn.init.normal_(parameter, generator=torch.Generator().manual_seed(1))
    expected = bank(torch.from_numpy(rows)[:, None], None)[:, 0, 0].detach()
    network = MLP(*(part.detach().numpy() for part in bank.weights_of(0)))
    np.testing.assert_allclose(network(rows.T.copy()), expected, atol=1e-4)
    np.testing.assert_allclose(network.rescaled(2, 3)(rows.T.copy()), 2 * expected + 3, atol=1e-4)


def test_the_scaler_equals_numpy_and_sees_constants():
    columns = np.stack([np.random.default_rng(0).normal(1e4, 2, 90), np.full(90, 0.1)]).astype(np.float32)
    scaler = Scaler.fit([list(part) for part in np.split(columns, [0, 30], axis=1)], 2)
    np.testing.assert_allclose(scaler.deviation, columns.astype(float).std(1), atol=1e-5)
    assert scaler.varying.tolist() == [True, False]


def test_calibration_follows_much_data_and_never_loses_to_the_prior():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 100_000)
    labels = rng.random(len(logits)) < sigmoid(0.5 * logits - 1)
    found = Calibration.fit(logits, labels, len(logits), labels.mean())
    assert (found.slope, found.intercept) == pytest.approx((0.5, -1), abs=0.03)
    backwards = Calibration.fit(-logits, labels, 20, 0.3)
    assert backwards.slope >= 0
    assert log_loss(labels, backwards(-logits)) <= log_loss(labels, np.full(len(labels), 0.3))
