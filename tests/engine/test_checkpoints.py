"""A resumed training ends with the bits of an unbroken one."""

import pytest
import torch
from engine_support import BRIEF, CLASSES, EAGER, Busy, Plain, assert_same_models, judged

import benchmark as bench
from benchmark._engine.fitting import Fitter
from benchmark._engine.plan import Plan


@pytest.fixture(autouse=True)
def _save_after_each_epoch(monkeypatch):
    monkeypatch.setenv("BENCH_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("benchmark._engine.checkpoint._MOST_OF_THE_TIME", 1e9)


def train(cls, plan, folder, stop=None):
    """The fitted models, and the epochs that were trained."""
    epochs = []

    def on_epoch(tasks, epoch, total):
        epochs.append(epoch)
        if epoch == stop:
            raise KeyboardInterrupt

    fitter = Fitter(cls, BRIEF, CLASSES, False, folder, on_epoch)
    return [
        result for _, result in fitter.fit([judged(s, count=32) for s in range(plan.stack)], plan)
    ], epochs


def assert_resumes_exactly(cls, plan, folder, stop, next_epoch, between=lambda: None):
    with pytest.raises(KeyboardInterrupt):
        train(cls, plan, folder, stop)
    between()
    (resumed, epochs), (whole, _) = train(cls, plan, folder), train(cls, plan, None)
    assert epochs[0] == max(1, next_epoch - 1)  # The first epoch is always trained, and then compared.
    assert_same_models(resumed, whole, tolerance=0)
    for ours, theirs in zip(resumed, whole, strict=True):
        assert ours.history.curves == theirs.history.curves
        torch.testing.assert_close(ours.history.states, theirs.history.states, rtol=0, atol=0)


class TwoStages(Plain):
    def prepare(self, rows):
        self.register_buffer("modes", torch.zeros(()))

    def stages(self):
        def note_mode(batch):
            self.modes += self.training

        return [
            bench.Stage(3, bench.Adam(0.01)),
            bench.Stage(3, bench.Adam(0.02), train_mode=False, before_epoch=note_mode),
        ]


@pytest.mark.parametrize("plan", [EAGER, Plan("traced", 2), Plan("graph", 2)])
@pytest.mark.parametrize("stop", [3, 4])
def test_it_resumes_within_a_stage_and_between_stages(tmp_path, plan, stop):
    assert_resumes_exactly(TwoStages, plan, tmp_path, stop, stop + 1)


def test_it_resumes_with_buffers_and_random_draws(tmp_path):
    assert_resumes_exactly(Busy, EAGER, tmp_path, 2, 3)


@pytest.mark.parametrize("name", ["AdamW", "NAdam", "Rprop", "Adafactor", "ASGD", "LBFGS"])
def test_an_optimiser_from_torch_resumes(tmp_path, name):
    class Own(Plain):
        def stages(self):
            return [bench.Stage(4, getattr(torch.optim, name), lr_factor=lambda epoch: 1 / epoch)]

    assert_resumes_exactly(Own, EAGER if name == "LBFGS" else Plan("traced", 2), tmp_path, 2, 3)


class WrapsAnOptimiser(Plain):
    def stages(self):
        class Wrapper:
            def __init__(self, parameters):
                self.inner = torch.optim.Adam(parameters)
                self.param_groups, self.state, self.step = self.inner.param_groups, {}, self.inner.step

        return [bench.Stage(4, Wrapper)]


def test_an_optimiser_that_cannot_be_saved_means_starting_again(tmp_path, caplog):
    assert_resumes_exactly(WrapsAnOptimiser, EAGER, tmp_path, 2, 1)
    assert "cannot be checkpointed, because its optimiser holds a Adam" in caplog.text


def test_a_method_that_has_promised_nothing_starts_again(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(Plain, Plan("eager", apart=True), tmp_path, 2)
    assert train(Plain, Plan("eager", apart=True), tmp_path)[1] == [1, 2, 3, 4]


def test_a_training_whose_first_epoch_has_changed_starts_again(tmp_path):
    class Reads(Plain):
        factor = 1.0

        def weight(self, batch, progress):
            return self.factor

    assert_resumes_exactly(Reads, EAGER, tmp_path, 2, 1, lambda: setattr(Reads, "factor", 2.0))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        lambda data: data.replace(b'finished\\", 2', b'finished\\", 3'),
        lambda data: data.replace(b'"F64"', b'"I64"', 1),
        lambda data: data[:-40],
        lambda data: b"",
    ],
)
def test_a_damaged_checkpoint_is_not_resumed_from(tmp_path, caplog, damage):
    def spoil():
        (file,) = tmp_path.iterdir()
        file.write_bytes(damage(file.read_bytes()))

    assert_resumes_exactly(Plain, EAGER, tmp_path, 2, 1, spoil)
    assert "its checkpoint is damaged" in caplog.text
