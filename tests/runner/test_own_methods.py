"""Under default settings a user's method gets what a plain script, started once for each seed, would."""

import subprocess
import sys
import textwrap

import h5py
import numpy as np
import pytest
from runner_support import failures, stored
from scipy.io import savemat
from support import write_plugin

from benchmark import MultiViewClassifier, load_results

NEAREST = """
import functools, os, sys
import numpy as np
import benchmark as bench

class Nearest(bench.Method):
    def fit(self, rows):
        self.rows, self.labels = self.features(rows.views), rows.labels

    def features(self, views):
        return np.hstack(views)

    def predict(self, views):
        distances = np.square(self.features(views)[:, None] - self.rows).sum(-1)
        return bench.Prediction(np.eye(2)[self.labels[distances.argmin(1)]])
"""
TEACHER = """
@functools.cache
def teachers():
    return {}

@bench.register("mine")
class KeepsTeacher(Nearest):
    def fit(self, rows):
        super().fit(rows)
        self.rows, self.labels = teachers().setdefault("first", (self.rows, self.labels))
"""
HONEST = '\n@bench.register("honest")\nclass Honest(Nearest): pass\n'


@pytest.fixture(autouse=True)
def coins(tmp_path, monkeypatch):
    """Labels that the features know nothing about."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    data = {"x1": rng.normal(size=(100, 6)), "x2": rng.normal(size=(100, 5)), "y": np.arange(100) % 2}
    savemat("coins.mat", data)
    return [data["x1"], data["x2"]], data["y"]


@pytest.fixture
def run(tmp_path, bench):
    def command(code, *more, methods="mine", seeds="7,101", verb="run"):
        (tmp_path / "mine.py").write_text(NEAREST + textwrap.dedent(code))
        grid = ("--methods", methods, "--datasets", "coins.mat", "--seeds", seeds)
        return bench(verb, "--plugin", "mine.py", *grid, *more)

    return command


def outputs(method, name="last/probabilities", results="results"):
    return {seed: x[name].tolist() for (each, seed, _), (_, x) in stored(results).items() if each == method}


def files(tmp_path):
    return {path: path.read_bytes() for path in tmp_path.glob("results/runs/*/*/*")}


def test_no_seed_meets_what_another_has_kept(run):
    assert run(TEACHER + HONEST, "--jobs", 1, methods="mine,honest").code == 0
    assert outputs("mine") == outputs("honest")


@pytest.mark.parametrize("forks", [True, False])
def test_nor_if_the_calling_script_defines_the_method(tmp_path, forks):
    (tmp_path / "helper.py").write_text("SIGN = -1\n")
    script = f"""
    import helper
    helper.SIGN = 1

    @bench.register("honest")
    class Honest(Nearest):
        def features(self, views):
            assert helper.SIGN == 1 and sys.argv[1] == "given"
            return super().features(views)

    from benchmark._runner.workers import script
    if not {forks}:
        script.can_copy = lambda: False
    bench.run(["mine", "honest"], "coins.mat", seeds=[7, 101])
    """
    (tmp_path / "study.py").write_text(NEAREST + TEACHER + textwrap.dedent(script))
    subprocess.run([sys.executable, "study.py", "given"], check=True)
    assert len(outputs("honest")) == 2
    assert outputs("mine") == outputs("honest")


def test_nor_does_one_fit_of_a_classifier_meet_the_last(tmp_path, coins):
    (tmp_path / "mine.py").write_text(NEAREST + TEACHER)
    views, labels = coins
    for rows in (slice(0, 50), slice(50, 100)):
        own = [view[rows] for view in views]
        model = MultiViewClassifier("mine", plugins=["mine.py"]).fit(own, labels[rows])
        assert model.predict(own).tolist() == labels[rows].tolist()


COUNTER = """
import torch

@functools.cache
def memory():
    return {"steps": 0}

@bench.register("mine")
class Counter(bench.NeuralMethod):
    def __init__(self, shape, config):
        super().__init__(shape, config)
        self.weight = torch.nn.Parameter(torch.zeros(shape.classes))

    def forward(self, views):
        memory()["steps"] += 1000
        return bench.Prediction(self.weight.softmax(0).expand(len(views[0]), -1))

    def loss(self, batch, progress):
        memory()["steps"] += 1
        return {"pull": (self.weight[0] - float(memory()["steps"] > 1500)).square()}

    def stages(self):
        return [bench.Stage(self.config.epochs, bench.SGD(0.01))]
"""


def test_a_counter_counts_as_in_a_script_whatever_scoring_does_to_it(run):
    outcome = run(COUNTER, "--epochs", 19, "--set", "batch_size=1", "--engine", "traced", seeds="7")
    assert outcome.err.count("plain PyTorch trains mine") == 1
    weight = 1 - 0.98 ** (19 * 80 - 1500)  # Gradient descent on (w − 1)² from 0, for the last 20 steps.
    np.testing.assert_allclose(outputs("mine")[7], [1 / (1 + np.exp([-weight, weight]))] * 20, atol=1e-5)


def test_epochs_are_scored_rightly_whatever_a_copy_of_the_model_misses(run):
    code = """
    @functools.cache
    def memory():
        return {}

    @bench.register("mine")
    class Turns(bench.Method):
        Config = bench.TrainConfig

        def fit(self, rows):
            for memory()["epoch"] in range(self.config.epochs):
                yield

        def predict(self, views):
            return bench.Prediction(np.eye(2)[(views[0][:, int(memory()["epoch"] >= 6)] > 0.5).astype(int)])

    @bench.register("honest")
    class Honest(Turns):
        def fit(self, rows):
            for self.epoch in range(self.config.epochs):
                yield

        def predict(self, views):
            return bench.Prediction(np.eye(2)[(views[0][:, int(self.epoch >= 6)] > 0.5).astype(int)])
    """
    outcome = run(code, "--epochs", 10, methods="mine,honest", seeds="7")
    assert outcome.err.count("starts again") == (sys.platform == "linux")
    curve = outputs("honest", "curve/test_accuracy")[7]
    assert curve == [curve[0]] * 6 + [curve[-1]] * 4 != [curve[0]] * 10
    assert outputs("mine", "curve/test_accuracy")[7] == curve or sys.platform != "linux"


def test_no_prediction_meets_the_test_rows_of_another(run):
    code = """
    @functools.cache
    def memory():
        return {}

    @bench.register("mine")
    class Recalls(Nearest):
        uses_mask = True

        def predict(self, views, present):
            first = memory().setdefault("first", views)
            return super().predict([np.where(p[:, None], x, y) for x, y, p in zip(views, first, present.T)])

    @bench.register("honest")
    class Honest(Nearest):
        uses_mask = True

        def predict(self, views, present):
            return super().predict(views)
    """
    assert run(code, methods="mine,honest", seeds="7").code == 0
    assert outputs("mine", "last/predicted") == outputs("honest", "last/predicted")


@pytest.mark.whole_check
def test_the_check_says_that_such_a_counter_must_not_be_traced(run, tmp_path, bench, monkeypatch):
    from benchmark._check import methods

    monkeypatch.setattr(methods, "CHECKS", {"traceable": methods.CHECKS["traceable"]})
    quiet = COUNTER.replace("+= 1000", "+= 0")
    says = quiet.replace("    def __init__", "    traceable = True\n\n    def __init__")
    for code, exit_code, words in ((quiet, 0, "leave out traceable = True"), (says, 1, "remove traceable")):
        (tmp_path / "mine.py").write_text(NEAREST + code)
        outcome = bench("check", "mine", "--plugin", "mine.py", "--set", "epochs=40", "--set", "batch_size=4")
        assert (outcome.code, words in outcome.out) == (exit_code, True), outcome.out


def test_only_a_class_that_says_so_itself_is_traced_and_a_false_trace_gives_way(run):
    code = """
    from benchmark.methods.tmc import TMC

    @bench.register("says")
    class Says(TMC):
        traceable = True

    @bench.register("heir")
    class Heir(Says): pass

    @bench.register("branches")
    class Branches(TMC):
        traceable = True

        def loss(self, batch, progress):
            return super().loss(batch, progress) if progress.epoch > 0 else {}
    """
    flags = ("--epochs", 2, "--engine", "traced")
    outcome = run(code, *flags, methods="says,heir,branches")
    assert outcome.out.startswith("6 runs finished, 0 reused, 0 failed")
    assert "depends on a tensor's value, so each seed is trained plainly" in outcome.err
    paths = {
        method: (r.plan["path"], r.plan["seeds"])
        for (method, seed, _), (r, _) in stored("results").items()
        if seed == 7
    }
    assert paths == {"says": ("traced", [7, 101]), "heir": ("eager", [7]), "branches": ("eager", [7])}
    assert outputs("branches") == outputs("heir")
    assert run(code, "--epochs", 2, methods="says").out.startswith("0 runs finished, 2 reused")


def test_a_setting_means_the_same_whatever_else_the_plugin_does_with_it(tmp_path, bench):
    body = """
    @dataclass(frozen=True)
    class Config(TMC.Config):
        kl_weight: float = 0.0

    def prepare(self, rows):
        print(self.config.kl_weight)
    """
    imports = "from dataclasses import dataclass\nfrom benchmark.methods.tmc import TMC"
    grid = ("--methods", "prints,tmc", "--datasets", "coins.mat", "--seeds", 7, "--epochs", 5)
    bench(
        "run",
        "--plugin",
        write_plugin(tmp_path, "prints", body, imports=imports),
        *grid,
        "--set",
        "tmc.kl_weight=0",
    )
    assert outputs("prints") == outputs("tmc") != {}


READS = """
import h5py

@bench.register("mine")
class Reads(Nearest):
    def features(self, views):
        with h5py.File("gain.h5") as file:
            return np.hstack([views[0] * file["gain"][()], views[1]])
"""


def set_gain(value):
    with h5py.File("gain.h5", "w") as file:
        file["gain"] = value


def test_a_run_is_reused_only_if_it_repeats_and_is_never_overwritten(run, tmp_path):
    set_gain(1)
    run(READS + HONEST, methods="mine,honest", seeds="7,101,503")
    first, before = outputs("mine"), files(tmp_path)
    assert first == outputs("honest")
    outcome = run(READS)
    assert outcome.out.startswith("0 runs finished, 2 reused") and outcome.err.count(" repeats") == 1
    assert run(READS, verb="verify").out == "2 runs repeat, 0 differ\n"

    set_gain(0)
    assert run(READS, "--trust").out.startswith("0 runs finished, 2 reused")
    outcome = run(READS, verb="verify")
    assert (outcome.code, outcome.out.splitlines()[-1]) == (1, "0 runs repeat, 2 differ")
    assert files(tmp_path) == before

    outcome = run(READS)
    assert outcome.out.startswith("2 runs finished, 0 reused") and "--trust" in outcome.err
    run(READS, "--results", "alone")
    assert outputs("mine") == outputs("mine", results="alone") != {seed: first[seed] for seed in (7, 101)}
    assert files(tmp_path).items() > before.items()

    set_gain(1)
    assert run(READS, seeds="601").out.startswith("1 runs finished")  # It must not join the other version.
    assert list(outputs("mine")) == [601]


def test_a_plugin_that_breaks_hides_its_runs_only_until_it_repeats_them(run, tmp_path):
    set_gain(1)
    run(READS)
    first = outputs("mine")
    (tmp_path / "gain.h5").unlink()
    assert (run(READS).code, outputs("mine"), len(failures("results"))) == (1, {}, 2)
    set_gain(1)
    assert run(READS).out.startswith("0 runs finished, 2 reused, 0 failed")
    assert outputs("mine") == first


@pytest.mark.parametrize("flags", [(), ("--trust",)])
def test_one_model_gives_all_the_numbers_of_a_run(run, flags):
    code = """
    @bench.register("mine")
    class Unseeded(Nearest):
        def fit(self, rows):
            self.projection = np.random.default_rng().normal(size=(11, 2))
            super().fit(rows)

        def features(self, views):
            return np.hstack(views) @ self.projection
    """
    run(code, seeds="7")
    assert run(code, "--conditions", "noise-0.000000001", *flags, seeds="7").code == 0
    values = (
        load_results("results").query("metric == 'accuracy' and selection == 'last'").set_index("condition")
    )
    assert values.value["noise-1e-09"] == values.value["clean"]


@pytest.mark.parametrize(
    "mixed",
    [
        "x + np.roll(x, 1, 0)",
        "x - x.mean(0)",
        "x[np.square(x[:, None] - x).sum(-1).argsort(1)[:, 1]]",
        "(x - x.mean(0)) / 9 + np.random.random(x.shape) / 2",  # As BatchNorm beside Monte Carlo dropout.
    ],
)
def test_test_rows_that_affect_each_other_fail_the_run_unless_the_class_says_so(run, mixed):
    code = f"""
    @bench.register("mine")
    class Mixes(Nearest):
        def predict(self, views):
            first = np.hstack([{mixed} for x in views])[:, 0].clip(-1, 1) / 2
            return bench.Prediction(0.5 + np.stack([first, -first], 1))

    @bench.register("open")
    class Open(Mixes):
        transductive = True
    """
    outcome = run(code, methods="mine,open", seeds="7")
    assert (outcome.code, "its test rows affect each other" in failures("results")["mine", 7].error) == (
        1,
        True,
    )
    ((record, _),) = stored("results").values()
    assert (record.method.name, "transductive" in record.caveat) == ("open", True)


def test_a_method_that_predicts_at_random_is_not_taken_for_one_that_mixes_rows(run):
    code = """
    @bench.register("mine")
    class Draws(Nearest):
        def predict(self, views):
            np.random.random(int(1e3 * abs(views[0]).sum()) % 97)  # The other rows move the stream on.
            return bench.Prediction(np.random.dirichlet([1, 1], len(views[0])))
    """
    assert run(code).code == 0


def test_the_order_of_a_file_tells_a_method_nothing(run):
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 0, 1], 100)
    lines = [
        f"{'train' if i < 200 else 'test'},{y},{rng.random()},{rng.random()}" for i, y in enumerate(labels)
    ]
    with open("sorted.csv", "w") as file:  # noqa: PTH123
        file.write("\n".join(["split,label,a_1,b_1", *lines]))
    code = """
    @bench.register("mine")
    class Halves(Nearest):
        def predict(self, views):
            return bench.Prediction(np.eye(2)[2 * np.arange(len(views[0])) // len(views[0])])
    """
    assert run(code, "--datasets", "sorted.csv", "--split", "given", seeds="7").code == 0
    ((_, arrays),) = stored("results").values()
    assert 0.35 < np.mean(arrays["last/predicted"][0] == arrays["labels"]) < 0.65


def test_a_method_that_fails_under_one_condition_keeps_its_other_results(run, bench):
    code = """
    @bench.register("mine")
    class Fussy(Nearest):
        def predict(self, views):
            assert max(abs(x).max() for x in views) < 15, "too large"
            return super().predict(views)
    """
    outcome = run(code + textwrap.indent(HONEST, "    "), methods="mine,honest", seeds="7")
    assert (outcome.code, "under noise-10: AssertionError: too large" in outcome.err) == (1, True)
    table = load_results("results").query("metric == 'accuracy' and selection == 'last'")
    values = table.pivot(index="condition", columns="method", values="value")
    assert values.index[values["mine"] != values["honest"]].tolist() == ["noise-10"]


def test_forcing_one_seed_keeps_the_others(run):
    run(HONEST, methods="honest")
    before = outputs("honest")
    assert run(HONEST, "--force", methods="honest", seeds="7").out.startswith("1 runs finished, 0 reused")
    assert outputs("honest") == before


def test_a_model_that_arrays_rebuild_only_for_clean_rows_is_not_kept(run, tmp_path):
    code = """
    @bench.register("mine")
    class Fills(Nearest):
        uses_mask, fill = True, 0

        def fit(self, rows):
            super().fit(rows)
            self.fill = 0.5

        def predict(self, views, present):
            return super().predict([np.where(p[:, None], x, self.fill) for x, p in zip(views, present.T)])

        def state(self):
            return {"rows": self.rows, "labels": self.labels}

        def load_state(self, state):
            vars(self).update(state)
    """
    assert run(code, seeds="7").code == 0
    assert not list(tmp_path.glob("results/models/*/*/*"))
    assert run(code.replace("fill = 0.5", "fill = 0"), seeds="7").code == 0
    assert list(tmp_path.glob("results/models/*/*/*"))


def test_tuning_under_a_scenario_of_ones_own_is_reused(run):
    code = """
    @bench.scenario("few")
    def few(train, test, level, rng):
        return train.take(rng.random(len(train.labels)) < level), test
    """
    flags = ("--scenarios", "few-0.8", "--epochs", 1, "--trials", 2)
    lines = [run(code, *flags, methods="tmc", seeds="7", verb="tune").out.splitlines()[0] for _ in range(2)]
    assert lines == ["3 runs finished, 0 reused, 0 failed", "0 runs finished, 3 reused, 0 failed"]


def test_a_saved_model_that_would_predict_otherwise_is_refused_or_holds_its_rows(run, tmp_path, bench):
    state = """
        def state(self):
            return {"rows": self.rows, "labels": self.labels}

        def load_state(self, state):
            vars(self).update(state)
    """
    in_a_global = """
    SHIFT = [0]

    @bench.register("mine")
    class Shifts(Nearest):
        def fit(self, rows):
            SHIFT[0] = 9
            super().fit(rows)

        def features(self, views):
            return np.hstack(views) + SHIFT[0]
    """
    set_gain(1)
    for code in (
        textwrap.dedent(in_a_global + state),
        READS + textwrap.indent(textwrap.dedent(state), "    "),
    ):
        (tmp_path / "mine.py").write_text(NEAREST + code)
        bench("fit", "--plugin", "mine.py", "--method", "mine", "--dataset", "coins.mat", "--out", "model")
        lines = bench("predict", "model", "coins.mat", "--plugin", "mine.py").out.splitlines()[1:]
        assert [line.split(",")[1] for line in lines] == ["0", "1"] * 50
    set_gain(0)
    outcome = bench("predict", "model", "coins.mat", "--plugin", "mine.py")
    assert (outcome.code, "does not predict as it did" in outcome.err) == (2, True)


@pytest.mark.parametrize("kind", ["condition", "scenario"])
def test_a_condition_or_scenario_is_repeated_once_it_makes_other_rows(run, kind):
    code = f"""
    import dataclasses, h5py

    @bench.{kind}("gain")
    def gain(rows, other, level, rng):
        with h5py.File("gain.h5") as file:
            rows = dataclasses.replace(rows, views=[view * file["gain"][()] for view in rows.views])
        return rows{", other" if kind == "scenario" else ""}
    """

    def values(results):
        outcome = run(
            code, f"--{kind}s", "gain-1", "--epochs", 1, "--results", results, methods="tmc", seeds="7"
        )
        return outcome.out.splitlines()[:2], load_results(results).query(
            "metric == 'log_loss'"
        ).value.tolist()

    set_gain(1)
    _, first = values("results")
    assert values("results") == (["0 runs finished, 1 reused, 0 failed", ""], first)
    set_gain(3)
    assert values("results")[1] == values("alone")[1] != first
