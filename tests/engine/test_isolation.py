"""Seeds never share state, scoring never changes it, and the fast path never freezes it."""

import functools
import itertools
import sys
import types

import numpy as np
import pytest
import torch
from engine_support import BRIEF, CLASSES, EAGER, STACKED, Plain, assert_same_models, fit, judged, make_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import benchmark as bench
from benchmark._engine import fitting
from benchmark._engine.fitting import Fitter, predict
from benchmark._engine.plan import Plan
from benchmark._engine.state import isolation
from benchmark._pipeline.plan import plan_for
from benchmark._plugins.loading import select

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
    "count": ("itertools.count()", "int(repr({0})[6:-1])", "next({0})"),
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
import collections, copy, itertools, types
import numpy as np, torch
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

    def logits(self, views):
        return self.net(views[0]) * (1 + 1e-3 * {read})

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


def assert_equals_each_seed_alone(case, plan):
    alone = []
    for seed in (1, 2):  # Never scored, in a module of its own, and predicting with no help from the engine.
        (fitted,) = fit(generated(*case), BRIEF, EAGER, [seed], count=32)
        alone.append((fitted, fitted.model.predict(PROBE).probabilities))
    cls = generated(*case)
    plan_for(cls, BRIEF, bench.DataShape((5, 3, 4), CLASSES, 32), 2, "cpu")
    together = fit(cls, BRIEF, plan, [1, 2], scored=True, count=32)
    assert_same_models(together, [fitted for fitted, _ in alone], 1e-6 if plan.path == "graph" else 1e-9)
    for index in (0, 1, 0):
        found = predict(together[index].model, PROBE, 0, "cpu").probabilities
        np.testing.assert_allclose(found, alone[index][1], atol=1e-6)
    return together[0].plan


@settings(max_examples=40)
@given(
    st.sampled_from(list(HOLDERS)),
    st.sampled_from(list(HOMES)),
    st.sampled_from(MOMENTS),
    st.sampled_from(["traced", "graph"]),
)
def test_the_fast_path_equals_each_seed_alone_wherever_a_plugin_keeps_state(holder, home, moment, path):
    taken = assert_equals_each_seed_alone((holder, home, moment), Plan(path, 2))
    assert (taken.path, taken.stack) == (path, 2) or taken.notice
    if moment in ("never", "forward"):  # Training is honest then.
        assert (taken.path, taken.stack) == (path, 2)


@pytest.mark.parametrize("moment", ["loss", "forward"])
@pytest.mark.parametrize("home", HOMES)
def test_eager_seeds_are_apart_too(home, moment):
    for holder in HOLDERS:
        assert_equals_each_seed_alone((holder, home, moment), EAGER)


class Remembers(bench.Method):
    """Each seed would find its test rows among another's training rows."""

    labels = {}

    def fit(self, rows):
        self.labels.update(zip(map(bytes, rows.views[0]), rows.labels, strict=True))

    def predict(self, views):
        known = [self.labels.get(bytes(row), -1) for row in views[0]]
        return bench.Prediction((np.arange(CLASSES) == np.array(known)[:, None]) * 1.0)


def test_a_method_that_trains_itself_knows_only_its_own_rows_in_every_job():
    jobs = [fit(Remembers, bench.Config(), Plan("own"), [seed])[0] for seed in (1, 2)]
    for fitted, seed in itertools.product(jobs, (1, 2)):
        known = predict(fitted.model, make_rows(seed).views, 0, "cpu").probabilities.sum()
        assert known == (37 if fitted is jobs[seed - 1] else 0)


def test_a_helper_that_is_imported_inside_a_function_is_isolated(tmp_path, monkeypatch):
    class Late(Plain):
        def weight(self, batch, progress):
            import late_bank

            late_bank.steps += 1
            return late_bank.steps

    (tmp_path / "late_bank.py").write_text("steps = 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    first, again = fit(Late, BRIEF, STACKED, [1, 1])
    assert_same_models([first], [again], 0)


def test_a_layer_on_the_class_is_trained_afresh_for_each_seed():
    class Shares(Plain):
        layer = torch.nn.Linear(12, CLASSES)

        def __init__(self, shape, config):
            super().__init__(shape, config)
            self.net = self.layer

    results = fit(Shares, BRIEF, STACKED, [1, 2, 1])
    first, other, again = (predict(each.model, PROBE, 0, "cpu").probabilities for each in results)
    assert np.array_equal(first, again) and not np.allclose(first, other)
    assert "one seed at a time" in results[0].plan.notice


def test_a_cached_random_tensor_belongs_to_one_seed():
    @functools.cache
    def projection():
        return torch.randn(CLASSES, CLASSES, dtype=torch.float64)

    class Projects(Plain):
        def logits(self, views):
            return super().logits(views) @ projection()

    (alone,), (_, second) = fit(Projects, BRIEF, EAGER, [2]), fit(Projects, BRIEF, STACKED, [1, 2])
    np.testing.assert_array_equal(*(predict(x.model, PROBE, 0, "cpu").probabilities for x in (alone, second)))


def test_an_honest_cache_and_an_honest_hook_stay_on_the_fast_path():
    @functools.lru_cache
    def pairs(count):
        return list(itertools.combinations(range(count), 2))

    class Honest(Plain):
        def prepare(self, rows):
            self.net.register_forward_hook(lambda layer, inputs, output: 2 * output)

        def weight(self, batch, progress):
            return len(pairs(3))

    results = fit(Honest, BRIEF, STACKED)
    assert (results[0].plan.stack, results[0].plan.notice) == (3, "")
    assert_same_models(results, fit(Honest, BRIEF, EAGER))


def test_a_generator_is_fine_on_the_model_and_refused_on_its_class():
    class Ramps(Plain):
        ramp = (step / 10 for step in range(1, 1000))

        def weight(self, batch, progress):
            return next(self.ramp)

    class Mended(Ramps):
        def prepare(self, rows):
            self.ramp = (step / 10 for step in range(1, 1000))

    with pytest.raises(bench.BenchError, match=r"advances the iterator Ramps\.ramp.*make it in __init__"):
        fit(Ramps, BRIEF, EAGER)
    assert_same_models(fit(Mended, BRIEF, STACKED), fit(Mended, BRIEF, EAGER))


def test_a_program_can_read_what_its_plugin_noted_and_change_its_own_variables():
    noted, factor = [], [1.0]

    class Notes(Plain):
        def weight(self, batch, progress):
            noted.append(factor[0])
            return 1.0

    fit(Notes, BRIEF, EAGER, [1])
    assert noted == [1.0] * 12
    factor[0] = 2.0
    fit(Notes, BRIEF, EAGER, [1])
    assert noted == [2.0] * 12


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


def test_scoring_changes_nothing_in_a_method_that_trains_itself():
    (scored,), (unscored,) = (
        fit(Careless, bench.Config(), Plan("own"), [1], scored) for scored in (True, False)
    )
    torch.testing.assert_close(scored.model.net.state_dict(), unscored.model.net.state_dict(), rtol=0, atol=0)
    assert scored.model.net.training


@pytest.mark.parametrize("plan", [EAGER, Plan("graph", 3)])
def test_a_forward_that_adapts_its_weights_is_undone_or_refused(monkeypatch, plan):
    class Adapts(Plain):
        def forward(self, views):
            self.net.weight.data.add_(views[0].mean())
            return super().forward(views)

    assert_same_models(fit(Adapts, BRIEF, plan, scored=True), fit(Plain, BRIEF, EAGER), 1e-6)
    monkeypatch.setattr(isolation, "_LARGE_PARAMETER", 10)
    with pytest.raises(bench.BenchError, match=r"changes net\.weight while predicting"):
        fit(Adapts, BRIEF, plan, scored=True)


def test_the_best_epoch_predicts_with_the_python_state_that_it_had():
    class Turns(Plain):
        def forward(self, views):
            return bench.Prediction(torch.eye(CLASSES)[[self.answer] * len(views[0])])

        def stages(self):
            def factor(epoch):
                self.answer = 1 if epoch == 2 else 2  # The judges hold fewest rows of class 2.
                return 1.0

            return [bench.Stage(4, bench.SGD(0.1), lr_factor=factor)]

    fitted = Fitter(Turns, BRIEF, CLASSES).fit_one(judged(1), EAGER)
    for rule, answer in (("oracle", 1), ("last", 2)):
        with fitted.at(rule) as model:
            assert predict(model, PROBE, 0, "cpu").classes.tolist() == [answer] * 5


@pytest.mark.parametrize("entry", select(["all"])[0], ids=lambda entry: entry.name)
def test_a_built_in_method_changes_nothing_when_it_predicts(entry):
    """The engine relies on this, and spares built-in methods the snapshot."""
    config = entry.config(None, {"epochs": 1} if hasattr(entry.config(), "epochs") else {})
    model = fit(entry.cls, config, EAGER, [1], dtype=np.float32)[0].model
    before = isolation.Snapshot({"": model}, entry.cls.__module__)
    fitting.predict_arrays(model, make_rows(2, dtype=np.float32).views, None)
    assert before.changed() is None
