import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss

from cemt.models import Calibration, Scaler
from cemt.models.bank import _TRUSTED_SHARE, Bank, Member
from cemt.models.calibration import sigmoid
from cemt.training import config
from cemt.training.trainer import train_bank
from support.rows import on_disk


def redundant(sources, seed):
    """Rows in runs of 50 that are much alike, as those of an N-best list are. The label is last."""
    rng = np.random.default_rng(seed)
    x = np.repeat(rng.normal(size=(sources, 4)), 50, 0) + 0.3 * rng.normal(size=(sources * 50, 4))
    return np.c_[x, rng.random(len(x)) < sigmoid(x[:, 0] + 2 * x[:, 1] * x[:, 2])].astype(np.float32)


def fitted(folder, rows, members, capacity=100_000, regression=False, **mlp):
    train, val = on_disk(folder / "train", rows), on_disk(folder / "val", redundant(100, 1))
    trainer = config.Trainer(max_epochs=6, cache_rows=capacity)
    return train_bank(members, 4, train, val, config.Model(**mlp), trainer, 0, regression=regression)


def loss(best):
    rows = redundant(400, 2)
    return log_loss(rows[:, 4], sigmoid(best.network(rows[:, :4].T.copy())))


def test_the_cache_trains_as_well_as_a_full_shuffle(tmp_path):
    rows, members = redundant(600, 0), [Member(range(4), 4, hidden, 1e-4, 0.5) for hidden in (20, 0)]
    cached, linear = fitted(tmp_path / "cached", rows, members, capacity=3000)
    shuffled, _ = fitted(tmp_path / "shuffled", np.random.default_rng(0).permutation(rows), members)
    assert loss(cached) == pytest.approx(loss(shuffled), abs=0.005)
    assert loss(cached) < loss(linear) - 0.1


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("regression", [False, True])
def test_a_member_learns_in_a_bank_what_it_does_alone(tmp_path, optimizer, regression):
    rows, member = redundant(40, 0), Member([0, 2], 4, 3, 1e-2, 0.5)
    [alone] = fitted(tmp_path / "alone", rows, [member], optimizer=optimizer, regression=regression)
    _, together = fitted(
        tmp_path / "bank",
        rows,
        [Member(range(4), 4, 9, 0, 0.4), member],
        optimizer=optimizer,
        regression=regression,
    )
    assert together.epoch == alone.epoch
    np.testing.assert_allclose(together.network.weight, alone.network.weight, atol=1e-4)


def test_scoring_computes_what_training_does():
    bank, rows = Bank([Member(range(4), 4, 5, 0, 0.3)], 4, seed=0), redundant(12, 0)
    for parameter in bank.parameters():
        torch.nn.init.normal_(parameter, generator=torch.Generator().manual_seed(1))
    expected = bank(torch.from_numpy(rows))[0].detach()
    np.testing.assert_allclose(bank.network(0)(rows[:, :4].T.copy()), expected, atol=1e-4)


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


@pytest.mark.parametrize("regression", [False, True])
def test_gradients_equal_autograd(regression):
    members = [Member(range(4), 4, 5, 0.1, 0.3, trusted=[2]), Member([1, 3], 4, 2, 0.02, 0.6)]
    bank, rows = Bank(members, 4, 0, regression), torch.from_numpy(redundant(3, 0))
    bank.output.data.normal_(generator=torch.Generator().manual_seed(1))
    bank.set_gradients(rows)
    weight, bias, output = (own.detach().clone().requires_grad_() for own in bank.parameters())
    units = (weight * bank.mask) @ rows[:, :4].T + bias
    logits = (units[:, :1] + output @ units[:, 1:].relu()).squeeze(1)
    labels, shares = rows[:, 4].expand(2, -1), torch.ones_like(weight)
    shares[0, :, 2] = _TRUSTED_SHARE
    log_losses = torch.nn.functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    losses = (logits - labels) ** 2 / 2 if regression else log_losses
    penalty = sum((bank.decays * own).sum() for own in (shares * weight**2, output**2)) / 2
    (losses.mean(1).sum() + penalty).backward()
    torch.testing.assert_close([own.grad for own in bank.parameters()], [weight.grad, bias.grad, output.grad])
