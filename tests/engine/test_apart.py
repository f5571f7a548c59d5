"""Predicting, between epochs or after them, changes nothing in a user's method, wherever it keeps state."""

import io
import os
import pickle
import sys
import threading
import types

import numpy as np
import pytest
import torch
from engine_support import BRIEF, CLASSES, EAGER, Plain, assert_same_models, fit, make_rows
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import benchmark as bench
from benchmark._engine import apart
from benchmark._engine.copies import Spool
from benchmark._engine.fitting import predict
from benchmark._engine.plan import Plan
from benchmark._engine.selection import Judge, Observer
from benchmark._engine.short_cuts import Sitting, StartAgain, starting_again
from benchmark._plugins.loading import select

APART, OWN = Plan("eager", apart=True), Plan("own", apart=True)
PROBE = make_rows(9, 5).views

# How a number is held: how the holder is made, and how it is read and raised.
HOLDERS = {
    "list": ("[]", "len({0})", "{0}.append(0)"),
    "nested": ("{'a': ([{'n': 0}],)}", "{0}['a'][0][0]['n']", "{0}['a'][0][0]['n'] += 1"),
    "set": ("set()", "len({0})", "{0}.add(len({0}))"),
    "counter": ("collections.Counter(n=0)", "{0}['n']", "{0}['n'] += 1"),
    "namespace": ("types.SimpleNamespace(n=0)", "{0}.n", "{0}.n += 1"),
    "slots": ("Slotted()", "{0}.n", "{0}.n += 1"),
    "array": ("np.zeros(2)", "float({0}[1])", "{0}[1] += 1"),
    "tensor": ("[torch.zeros(())]", "{0}[0].clone()", "{0}[0].add_(1)"),
    "generator": ("np.random.default_rng(0)", "copy.deepcopy({0}).random()", "{0}.random()"),
    "iterator": ("iter(range(10**6))", "next(copy.copy({0}))", "next({0})"),
    "frame": ("pd.DataFrame({'n': [0]})", "int({0}.n[0])", "{0}.loc[0, 'n'] += 1"),
}
# Where the holder is: code for the module, for the class and for __init__, and the expression that gives it.
HOMES = {
    "instance": ("", "", "self.held = {0}", "self.held"),
    "layer": ("", "", "self.net.held = {0}", "self.net.held"),
    "class": ("", "held = {0}", "", "self.held"),
    "other class": ("class Other: held = {0}", "", "", "Other.held"),
    "global": ("HELD = {0}", "", "", "HELD"),
    "default": ("def held(x={0}): return x", "", "", "held()"),
    "keyword default": ("def held(*, x={0}): return x", "", "", "held()"),
    "closure": ("held = (lambda x: lambda: x)({0})", "", "", "held()"),
    "function attribute": ("def held(): pass\nheld.x = {0}", "", "", "held.x"),
    "decorated": ("@torch.no_grad()\ndef held(x={0}): return x", "", "", "held()"),
    "cache": ("@functools.cache\ndef held(): return {0}", "", "", "held()"),
    "helper module": ("import generated_helper\ngenerated_helper.x = {0}", "", "", "generated_helper.x"),
}
MOMENTS = [
    "never",
    "init",
    "prepare",
    "loss",
    "train",
    "late",
    "before_epoch",
    "after_batch",
    "after_step",
    "forward",
]
PLUGIN = """
import collections, copy, functools, types
import numpy as np, pandas as pd, torch
import benchmark as bench

class Slotted:
    __slots__ = ("n",)
    def __init__(self): self.n = 0

{module}

class Generated(bench.NeuralMethod):
    {in_class}

    def __init__(self, shape, config):
        super().__init__(shape, config)
        self.net = torch.nn.Linear(shape.dims[0], shape.classes)
        {in_init}
        self.reach("init")

    def reach(self, moment):
        if moment == {moment!r}:
            {change}
        return 1.0

    def prepare(self, rows):
        for _ in range(rows.seed):
            self.reach("prepare")

    def train(self, mode=True):
        self.reach("train")
        return super().train(mode)

    def number(self):
        return {read}

    def logits(self, views):
        return self.net(views[0]) * (1 + 1e-3 * self.number())

    def forward(self, views):
        self.reach("forward")
        return bench.Prediction(self.logits(views).softmax(1))

    def loss(self, batch, progress):
        self.reach("loss")
        return {{"fit": torch.nn.functional.cross_entropy(self.logits(batch.views), batch.labels)}}

    def stages(self):
        return [bench.Stage(
            4, bench.SGD(0.1), lr_factor=lambda epoch: self.reach("late" if epoch == 4 else ""),
            before_epoch=lambda _: self.reach("before_epoch"),
            after_batch=(lambda _: self.reach("after_batch")) if {moment!r} == "after_batch" else None,
            after_step=lambda: self.reach("after_step"),
        )]
"""


def generated(holder, home, moment):
    """The class of a freshly imported plugin, as in a new process."""
    (make, read, change), (*parts, access) = HOLDERS[holder], HOMES[home]
    module, in_class, in_init = (part.format(make) for part in parts)
    for name in ("generated_helper", "generated_plugin"):
        sys.modules[name] = types.ModuleType(name)
    code = {"read": read.format(access), "change": change.format(access), "moment": moment}
    exec(PLUGIN.format(module=module, in_class=in_class, in_init=in_init, **code), vars(sys.modules[name]))
    return sys.modules[name].Generated


@pytest.fixture(params=["forks", "copies"])
def way(request, monkeypatch):
    if request.param == "forks" and sys.platform != "linux":
        pytest.skip("workers fork only on Linux")
    monkeypatch.setattr(apart, "can_fork", lambda: request.param == "forks")
    return request.param


def chances(fitted, rule="last"):
    return fitted.call(rule, predict, PROBE, 0, "cpu").probabilities


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    holder=st.sampled_from(list(HOLDERS)), home=st.sampled_from(list(HOMES)), moment=st.sampled_from(MOMENTS)
)
def test_scoring_each_epoch_never_reaches_training(way, holder, home, moment):
    (script,) = fit(generated(holder, home, moment), BRIEF, EAGER, [1], count=32)
    expected = predict(script.model, PROBE, 0, "cpu").probabilities
    (scored,) = fit(generated(holder, home, moment), BRIEF, APART, [1], scored=True, count=32)
    assert_same_models([scored], [script], 0)
    for _ in range(2 if way == "forks" else 0):
        np.testing.assert_array_equal(chances(scored), expected)


@pytest.fixture
def forks(monkeypatch):
    """A list that grows with each fork of this process, which may take the short cuts of a worker."""
    if sys.platform != "linux":
        pytest.skip("workers fork only on Linux")
    made, fork = [], os.fork
    monkeypatch.setattr(apart, "can_fork", lambda: True)
    monkeypatch.setattr(os, "fork", lambda: made.append(0) or fork())
    with starting_again(possible=True):
        yield made


def curve_of_a_switch(holder, home, switch, epochs=11):
    """The method is right on every row until epoch `switch` has raised a number, and then on none."""
    cls = generated(holder, home, "late")
    cls.forward = lambda self, views: bench.Prediction(torch.eye(2)[[int(self.number() > 0)]])
    model = cls(bench.DataShape((1,), 2, 1), BRIEF)
    observer = Observer({"oracle": Judge([np.zeros((1, 1))], np.array([0]), False)}, 0, "cpu", is_apart=True)
    for epoch in range(1, epochs + 1):
        model.reach("late" if epoch == switch else "")
        observer.observe(model, {}, epochs - epoch)
    return observer.finish(model).curves["test_accuracy"]


@pytest.mark.parametrize("home", ["instance", "layer", "class", "global", "helper module"])
def test_most_epochs_are_scored_without_a_fork(forks, home):
    assert curve_of_a_switch("list", home, 10, epochs=30) == [1] * 9 + [0] * 21
    assert len(forks) < 15


@pytest.mark.parametrize("home", ["default", "cache"])
def test_what_a_copy_misses_is_found_at_once_or_starts_the_training_again(forks, home):
    assert curve_of_a_switch("list", home, 2) == [1] + [0] * 10
    for switch in (6, 10):
        with pytest.raises(StartAgain):
            curve_of_a_switch("list", home, switch)


@pytest.mark.parametrize("can_fork", [True, False])
def test_a_copy_never_deletes_a_file_that_the_training_holds(forks, monkeypatch, tmp_path, can_fork):
    class Scratch:
        def __init__(self, name):
            self.path = tmp_path / name
            self.path.touch()

        def __del__(self):
            self.path.unlink()

    class Keeps(Plain):
        def weight(self, batch, progress):
            if progress.epoch in (1, 6):
                self.files = [*getattr(self, "files", []), Scratch(str(progress.epoch))]
            return 1.0

    monkeypatch.setattr(apart, "can_fork", lambda: can_fork)
    (fitted,) = fit(Keeps, bench.TrainConfig(epochs=10), APART, [1], scored=True)
    assert [each.path.exists() for each in fitted.model.files] == [True, True]


def _total(seen, row):
    seen.append(row)
    return sum(seen)


def _double(seen, row):
    seen.append(row)
    return 2 * row


def _fill(seen, row):
    """Only the middle call below takes anything from the others."""
    seen.append(row)
    return row or seen[0]


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("function", "confirmed"), [(_double, True), (_total, False), (_fill, False)])
def test_a_sitting_counts_only_if_no_answer_owes_anything_to_another_call(forks, frozen, function, confirmed):
    seen = []
    sitting = Sitting(apart.Frozen(seen) if frozen else seen)
    answers = [sitting.call(function, row) for row in (1, 0, 3)]
    assert sitting.confirmed() == confirmed == (answers == [function([], row) for row in (1, 0, 3)])
    assert seen == []


def _die(_):
    os._exit(1)


def test_a_frozen_model_outlives_a_call_that_dies(forks):
    frozen = apart.Frozen([5])
    with pytest.raises(ValueError, match="its process died"):
        frozen.call(_die)
    assert frozen.call(_total, 1) == frozen.call(_total, 1) == 6


class Careless(bench.Method):
    """Its `predict` leaves a mode, statistics, gradients, weights and two random streams changed."""

    def fit(self, rows):
        self.net = torch.nn.Sequential(
            torch.nn.BatchNorm1d(5), torch.nn.Dropout(), torch.nn.Linear(5, CLASSES)
        ).double()
        self.rng, self.call = np.random.default_rng(0), lambda x: self.net(x)
        optimiser = torch.optim.SGD(self.net.parameters(), 0.5)
        for _ in range(4):
            x = torch.tensor(rows.views[0] + self.rng.random())
            torch.nn.functional.cross_entropy(self.net(x), torch.tensor(rows.labels)).backward()
            optimiser.step()
            optimiser.zero_grad()
            yield

    def predict(self, views):
        x = torch.tensor(views[0] + self.rng.random())
        self.call(x).square().sum().backward()
        self.net.eval()[2].weight.data.mul_(0.5)
        return bench.Prediction(self.call(x).softmax(1).detach().numpy())


def test_scoring_changes_nothing_in_a_method_that_trains_itself(way):
    (scored,), (unscored,) = (fit(Careless, bench.Config(), OWN, [1], scored) for scored in (True, False))
    np.testing.assert_array_equal(chances(scored), chances(scored))
    torch.testing.assert_close(scored.model.net.state_dict(), unscored.model.net.state_dict(), rtol=0, atol=0)
    assert scored.model.net.training


def test_a_forward_that_adapts_its_weights_leaves_them_as_they_were(way):
    class Adapts(Plain):
        def prepare(self, rows):
            self.lock, self.ramp = threading.Lock(), (step for step in range(99))  # Neither can be copied.

        def weight(self, batch, progress):
            self.latest = self.net.weight.sum()  # Nor can this, by deepcopy.
            return 1.0

        def forward(self, views):
            self.net.weight.data.add_(views[0].mean())
            return super().forward(views)

    for ours, plain in zip(fit(Adapts, BRIEF, APART, scored=True), fit(Plain, BRIEF, EAGER), strict=True):
        assert ours.model.net.weight.equal(plain.model.net.weight)


def test_the_best_epoch_predicts_with_the_python_state_that_it_had(way):
    class Turns(Plain):
        def forward(self, views):
            return bench.Prediction(torch.eye(CLASSES)[[self.answer] * len(views[0])])

        def stages(self):
            def factor(epoch):
                Turns.answer = 1 if epoch == 2 else 2  # The judges hold fewest rows of class 2.
                return 1.0

            return [bench.Stage(4, bench.SGD(0.1), lr_factor=factor)]

    (fitted,) = fit(Turns, BRIEF, APART, [1], scored=True)
    assert fitted.epoch("oracle") == 2
    assert [chances(fitted, rule).argmax(1).tolist() for rule in ("oracle", "last")] == [[1] * 5, [2] * 5]


@pytest.mark.parametrize("home", ["class", "other class", "global", "helper module"])
@pytest.mark.parametrize("holder", ["list", "tensor", "frame"])
def test_a_copy_is_scored_with_the_outside_state_of_its_own_epoch(holder, home):
    cls = generated(holder, home, "loss")
    model = cls(bench.DataShape((5, 3, 4), CLASSES, 37), BRIEF)
    spool, copies, expected = Spool(), [], []

    def logits(model):
        return model.logits([torch.ones(1, 5)]).tolist()

    for _ in range(3):
        model.reach("loss")
        copies.append(spool.add(model, 0))
        expected.append(logits(model))
    assert [each.call(logits) for each in copies] == expected
    assert logits(model) == expected[-1] != expected[0]


def test_a_global_network_is_copied_and_large_data_is_not():
    cls = generated("list", "global", "never")
    module = sys.modules[cls.__module__]
    module.NETS, module.DATA = [torch.nn.Linear(600, 600)], [np.zeros(10**6), torch.zeros(10**6)]
    copied = Spool().add(cls(bench.DataShape((5,), CLASSES, 37), BRIEF), 0)
    torch.nn.init.zeros_(module.NETS[0].weight)
    assert (copied.call(lambda _: bool(module.NETS[0].weight.any())), copied.size < 2e6) == (True, True)


def test_copies_that_would_fill_the_disk_are_refused_after_the_first_epoch(monkeypatch):
    monkeypatch.setattr(apart, "can_fork", lambda: False)
    with pytest.raises(bench.BenchError, match=r"TMPDIR.*traceable = True"):
        fit(Plain, bench.TrainConfig(epochs=10**13), APART, [1], scored=True)


def test_a_process_with_a_thread_of_the_methods_own_does_not_fork(monkeypatch):
    monkeypatch.setattr(apart, "_own_threads", set())
    assert not apart.can_fork()
    apart.allow_forks()
    assert apart.can_fork() == (sys.platform == "linux" and not torch.cuda.is_initialized())
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    assert not apart.can_fork()
    done.set()


@pytest.mark.parametrize("entry", select(["all"])[0], ids=lambda entry: entry.name)
def test_a_built_in_method_changes_nothing_when_it_predicts(entry):
    """The engine relies on this, and scores built-in methods in place."""

    def contents():
        arrays = []
        pickler = pickle.Pickler(buffer := io.BytesIO())
        pickler.fast = True  # Without a memo, equal objects give equal bytes.
        pickler.persistent_id = lambda x: (
            arrays.append(x.detach().clone()) or 0 if torch.is_tensor(x) else None
        )
        pickler.dump(model)
        return buffer.getvalue(), [x.numpy().tobytes() for x in arrays]

    config = entry.config(None, {"epochs": 1} if hasattr(entry.config(), "epochs") else {})
    model = fit(entry.cls, config, EAGER, [1], dtype=np.float32)[0].model
    before = contents()
    predict(model, make_rows(3, dtype=np.float32).views, 0, "cpu")
    assert contents() == before
