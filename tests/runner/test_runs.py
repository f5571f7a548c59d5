"""What a run stores, and when it is reused."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
from engine_support import assert_same_models
from runner_support import QUICK, assert_same_bits, stored
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from support import real_data, require, run_bench, write_plugin

from benchmark._data import DataOptions, load
from benchmark._engine.fast.libraries import has_compiler
from benchmark._engine.plan import Plan
from benchmark._pipeline.parts import split
from benchmark._pipeline.recording import Scorer
from benchmark._pipeline.training import Recipe, train_one
from benchmark._plugins.loading import select_one
from benchmark._protocol.protocol import Protocol

GRID = ("run", "--methods", "tmur,tmc", *QUICK, "--validation", "0.2", "--stack", "2")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    assert run_bench(*GRID, "--jobs", "2", "--results", folder).out.startswith(
        "4 runs finished, 0 reused, 0 failed\n"
    )
    return folder


def test_a_record_has_the_protocols_split_and_each_rules_epoch(results):
    labels = load_breast_cancer().target
    for (_, seed, _), (record, arrays) in stored(results).items():
        test = train_test_split(np.arange(569), test_size=0.2, stratify=labels, random_state=seed)[1]
        assert arrays["test_rows"].tolist() == test.tolist()
        curve = arrays["curve/test_accuracy"]
        assert (record.epochs["last"], record.epochs["oracle"]) == (2, curve.argmax() + 1)
        assert (
            arrays["curve/validation_accuracy"][record.epochs["validation"] - 1]
            == arrays["curve/validation_accuracy"].max()
        )
        for rule, epoch in record.epochs.items():
            assert np.mean(arrays[f"{rule}/predicted"][0] == arrays["labels"]) == pytest.approx(
                curve[epoch - 1]
            )
            errors = arrays[f"{rule}/probabilities"] - np.eye(2)[arrays["labels"]]
            np.testing.assert_allclose(arrays[f"{rule}/brier"][0], np.square(errors).sum(1), atol=1e-6)
        assert arrays["last/uncertainty"].shape == (len(record.conditions), 114)
        assert (record.plan["path"], record.plan["stack"]) == ("traced", 2)


def test_the_bits_do_not_depend_on_jobs_order_or_shards(results, tmp_path, bench):
    for share in ("1/2", "2/2"):
        reordered = ("--methods", "TMC,tmur", "--seeds", "7,3407", "--jobs", "1", "--shard", share)
        assert bench(*GRID, *reordered, "--results", tmp_path / share[0]).out.startswith("2 runs finished")
    shutil.copytree(tmp_path / "2", tmp_path / "1", dirs_exist_ok=True)
    assert_same_bits(stored(tmp_path / "1"), stored(results))


def test_only_what_changed_is_left_to_do(results, bench):
    def left(*more):
        return int(bench(*GRID, "--results", results, "--dry-run", *more).out.splitlines()[-1].split()[0])

    assert bench(*GRID, "--results", results).out.startswith("0 runs finished, 4 reused, 0 failed\n")
    assert left("--set", "tmur.beta=0.05", "--engine", "eager") == 0
    assert left("--set", "tmur.beta=0.1") == 2
    assert left("--seeds", "3407,7,1") == 2
    assert left("--validation", "0.3") == left("--calibrate") == left("--precision", "bfloat16") == 4


def test_a_damaged_run_is_repeated_with_its_whole_stack(results, tmp_path, bench):
    copy = shutil.copytree(results, tmp_path / "copy")
    arrays, record = next(copy.glob("runs/tmc/*/7-*.npz")), next(copy.glob("runs/tmur/*/7-*.json"))
    arrays.write_bytes(arrays.read_bytes()[:100])
    record.write_text(json.dumps(json.loads(record.read_text()) | {"seed": "seven"}))
    assert str(record) in bench("status", "--results", copy).err
    assert bench(*GRID, "--results", copy, "--jobs", "1").out.startswith(
        "2 runs finished, 2 reused, 0 failed\n"
    )
    assert_same_bits(stored(copy), stored(results))


def test_editing_a_plugins_helper_repeats_its_runs_but_a_comment_does_not(tmp_path):
    helper = tmp_path / "constants.py"
    helper.write_text("WIDTH = 4\n")
    plugin = write_plugin(tmp_path, "mine", imports="import constants\nfrom benchmark.methods.tmc import TMC")
    command = (
        "run",
        "--plugin",
        plugin,
        "--methods",
        "mine",
        *QUICK,
        "--results",
        tmp_path / "r",
        "--jobs",
        "1",
    )
    assert run_bench(*command).code == 0
    helper.write_text('"""Constants."""\nWIDTH = (4)  # Units.\n')
    assert run_bench(*command).out.startswith("0 runs finished, 2 reused")
    helper.write_text("WIDTH = 5\n")
    assert run_bench(*command).out.startswith("2 runs finished, 0 reused")
    assert len(stored(tmp_path / "r")) == 4


@pytest.mark.parametrize("name", ["tmur", "tuned"])
def test_changing_the_test_labels_changes_no_weight_and_no_last_prediction(name):
    entry, protocol = select_one(name), Protocol("given")
    honest = dataclasses.replace(load("wdbc", DataOptions()), given_test=np.arange(569) % 5 == 0)
    flipped = dataclasses.replace(
        honest, labels=np.where(honest.given_test, 1 - honest.labels, honest.labels)
    )
    recipe = Recipe(entry, entry.config(None, {"epochs": 4}), rules=["oracle"])
    models, outputs = [], []
    for dataset in (honest, flipped):
        model = train_one(recipe, parts := split(dataset, protocol, 7), Plan("eager"))
        models.append(model.fitted["last"])
        outputs.append(Scorer(model, parts, ["last"]).of_run([]).arrays)
    assert_same_models(models[:1], models[1:], tolerance=0)
    for field in ("probabilities", "view_uncertainty"):
        np.testing.assert_array_equal(outputs[0][f"last/{field}"], outputs[1][f"last/{field}"])
    np.testing.assert_allclose(
        outputs[0]["curve/test_accuracy"], 1 - outputs[1]["curve/test_accuracy"], atol=1e-6
    )


def test_real_datasets_train_by_name_and_by_path(tmp_path, bench):
    others = [path for path in sorted((real_data() / "other").glob("*")) if path.suffix != ".json"]
    datasets = ",".join(["all", *map(str, others)])
    outcome = bench(
        "run",
        "--methods",
        "tmc",
        "--datasets",
        datasets,
        "--seeds",
        "7",
        "--epochs",
        "1",
        "--results",
        tmp_path,
    )
    assert outcome.code == 0
    assert len(stored(tmp_path)) >= 10 + len(others)


def test_reports_follow_the_data_back_when_an_edit_is_undone(tmp_path, bench):
    def run_and_export(flip):
        rows = "".join(f"{(i % 2) ^ (flip and i % 3 == 0)},{i % 2 + i / 9},{i % 7}\n" for i in range(40))
        (tmp_path / "own.csv").write_text(f"label,a_1,b_1\n{rows}")
        grid = ("--methods", "tmc", *QUICK, "--datasets", tmp_path / "own.csv", "--jobs", 1)
        return bench("run", *grid, "--results", tmp_path).out, bench("export", "--results", tmp_path).out

    (_, original), (_, edited), (summary, restored) = map(run_and_export, (False, True, False))
    assert summary.startswith("0 runs finished, 2 reused")
    assert restored == original != edited


def test_the_compiled_engine_reaches_a_method_that_trains_itself(tmp_path, bench, monkeypatch):
    require(has_compiler(), "there is no C++ compiler")
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))

    def run(engine):
        grid = ("--methods", "uimc", *QUICK, "--set", "batch_size=91", "--jobs", 1, "--engine", engine)
        assert bench("run", *grid, "--results", tmp_path / engine).code == 0
        return [arrays["last/probabilities"] for _, (_, arrays) in sorted(stored(tmp_path / engine).items())]

    plain = run("auto")
    assert not list(tmp_path.glob("cache/compiled/*.so"))
    np.testing.assert_allclose(run("compiled"), plain, atol=1e-5)
    assert list(tmp_path.glob("cache/compiled/*.so"))
    assert bench("verify", "--results", tmp_path / "compiled").out == "2 runs repeat, 0 differ\n"


STOPS_EARLY = """
traceable = True

def fit(self, rows):
    class Counts(TMC):
        traceable = True

        def loss(self, *arguments):
            with open(os.environ["CALLS"], "a") as calls:
                calls.write(".")
            return super().loss(*arguments)

    self.network = Counts(self.shape, TMC.Config(epochs=10_000, batch_size=91))
    for epoch in bench.Trainer(self.network, rows).epochs():
        if epoch == 20:
            break

def predict(self, views):
    return self.network.predict(views)
"""


def test_the_eager_engine_runs_a_trainers_own_code_at_each_step(tmp_path, bench, monkeypatch):
    plugin, steps = write_plugin(tmp_path, "mine", STOPS_EARLY, "bench.Method"), 20 * 455 // 91

    def calls(name, *command):
        monkeypatch.setenv("CALLS", str(tmp_path / name))
        assert bench(*command, "--plugin", plugin, "--jobs", 1).code == 0
        return len((tmp_path / name).read_text())

    grid = ("run", "--methods", "mine", "--datasets", "wdbc", "--seeds", 7)
    assert 0 < calls("traced", *grid, "--results", tmp_path / "auto") < steps / 2
    assert calls("plain", *grid, "--results", tmp_path / "eager", "--engine", "eager") == steps
    assert calls("again", "verify", "--results", tmp_path / "eager") == steps
