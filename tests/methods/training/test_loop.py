import logging

import polars as pl
import pytest
import torch
from classroom import classroom
from torch import nn

from passcast import UserError
from passcast.methods import make_method
from passcast.methods.training import loop
from passcast.methods.training.checkpoint import Checkpoint
from passcast.methods.training.hardware import choose_device, seeded
from passcast.methods.training.loop import TrainingConfig, train, validation_students


def slide(validate=None, groups=None, **settings):
    """Under a constant gradient, each Adam step moves a weight by exactly the learning rate."""
    network = nn.ParameterList([torch.zeros(()), torch.zeros(())])
    config = TrainingConfig(learning_rate=1, **settings)
    groups = groups and [
        {"params": [weight], **group} for weight, group in zip(network, groups, strict=True)
    ]
    progress = train(
        network, lambda _: [0, 0], lambda _: -sum(network), validate, config, name="", groups=groups
    )
    return [weight.item() for weight in network], progress


def test_the_best_epoch_is_kept_and_patience_ends_the_fit():
    weights, progress = slide(iter([5, 3, 4, 4, 1]).__next__, patience=2)
    assert weights == pytest.approx([4, 4])
    assert (progress.epochs, progress.best_epoch, progress.best_loss) == (4, 2, 3)


def test_without_validation_the_last_epoch_is_kept():
    assert slide(epochs=7)[0] == pytest.approx([14, 14])


def test_an_epochs_result_can_be_the_mean_of_its_weights():
    assert slide(epochs=3, average=True)[0] == pytest.approx([5.5, 5.5])


def test_groups_have_their_own_rates_and_schedules():
    groups = [{"lr": 8, "schedule": "linear"}, {"schedule": "plateau"}]
    weights, _ = slide(iter([2, 3, 1, 0]).__next__, groups, epochs=4)
    assert weights == pytest.approx([8 * 8 / 2, 2 + 2 + 1 + 1])


def test_the_rate_warms_up():
    assert slide(epochs=2, warmup=0.5)[0][0] == pytest.approx(0.25 + 0.75 + 1 + 1)


def test_a_fit_that_never_gives_a_finite_loss_is_an_error():
    with pytest.raises(UserError, match="not finite"):
        slide(lambda: float("nan"))


def test_a_long_fit_says_how_long_it_can_take(monkeypatch, caplog):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_REPORTS", 0)
    with caplog.at_level(logging.INFO):
        slide(epochs=2)
    assert "of at most 2, up to 0:00:00 left" in caplog.messages[0]


@pytest.mark.parametrize("stop_at", [2, 4, 11])
def test_an_interrupted_fit_resumes_to_the_same_weights(monkeypatch, tmp_path, stop_at):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setenv("PASSCAST_CACHE", str(tmp_path))
    method, device = make_method("dkt", "first", {}), choose_device()
    checkpoint, elsewhere = (Checkpoint(method, classroom(students)) for students in (2, 3))

    def run(stop=None):
        with seeded(0):
            network = nn.Sequential(nn.Linear(3, 8), nn.Dropout(), nn.Linear(8, 1)).to(device)
            data = torch.randn(4, 5, 3).to(device)
        calls = []

        def loss(batch):
            calls.append(batch)
            if len(calls) == stop:
                raise KeyboardInterrupt
            return network(batch).square().mean()

        def validate():
            return network(data[3]).square().mean().item()

        config = TrainingConfig(epochs=5, schedule="plateau", clip=1, average=stop_at > 2)
        train(network, lambda _: data[:3], loss, validate, config, name="", checkpoint=checkpoint)
        return network.state_dict(), len(calls)

    expected, all_calls = run()
    with pytest.raises(KeyboardInterrupt):
        run(stop_at)
    assert checkpoint.exists()
    assert not elsewhere.exists()
    found, later_calls = run()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert later_calls == all_calls - (stop_at - 1)
    assert not checkpoint.path.exists()


def test_a_fit_leaves_the_callers_random_draws_alone():
    before = torch.get_rng_state()
    slide(epochs=1)
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize(("students", "share", "count"), [(30, 0.1, 3), (1, 0.9, 0), (2, 0.9, 1)])
def test_validation_students_leave_someone_to_train_on(students, share, count):
    ids = pl.Series([str(number) for number in range(students)] * 2)
    assert len(validation_students(ids, TrainingConfig(validation_share=share))) == count


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_a_missing_gpu_is_explained():
    with pytest.raises(UserError, match="no CUDA device"):
        choose_device("cuda")
