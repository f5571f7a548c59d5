"""Results folders of made-up runs whose scores are known in advance."""

import csv
import dataclasses
import io
import shutil

import numpy as np
import pytest

from benchmark import _paths
from benchmark._analysis import loading, packing
from benchmark._files import digest
from benchmark._protocol.protocol import Protocol
from benchmark._store.folder import ResultsFolder
from benchmark._store.record import Announcement, DatasetInfo, Evaluation, MethodInfo, Request, Result

ROWS, CLASSES, VIEWS = 100, 4, 2
CONDITIONS = [
    *("clean", "noise-0.1", "noise-1", "noise-10", "strength-2", "strength-2", "strength-5", "strength-5"),
    *("conflict", "missing-view", "noisy-view-1", "noisy-view-2"),
]
DEFAULTS = {"epochs": 100, "lr": 0.001}
METHOD_DEFAULTS = {
    "tmur": {"beta": 0.05, "gamma": 0.05, "attention": True, "collaborative": True, "routing": "learned"},
    "tmc": {"hidden": 0, "depth": 1},
}


def predictions(rng, labels, accuracy, uncertainty):
    """Arrays of one rule. Each argument has a value for each condition; `accuracy` counts correct rows."""
    correct = np.arange(ROWS) < np.asarray(accuracy)[:, None]
    predicted = np.where(correct, labels, (labels + 1) % CLASSES)
    probabilities = 0.4 * rng.dirichlet(np.ones(CLASSES), predicted.shape) + 0.6 * np.eye(CLASSES)[predicted]
    one_hot = np.eye(CLASSES)[labels]
    arrays = {
        "confidence": probabilities.max(-1),
        "true_probability": (probabilities * one_hot).sum(-1),
        "brier": ((probabilities - one_hot) ** 2).sum(-1),
        "probabilities": probabilities[0],
    }
    if uncertainty is not None:
        arrays["uncertainty"] = np.repeat(np.asarray(uncertainty)[:, None], ROWS, 1)
    return {"predicted": predicted.astype(np.int16)} | {k: v.astype(np.float32) for k, v in arrays.items()}


def per_condition(value):
    """A number, or a dict with `clean` and any other conditions. A list gives the draws of a condition."""
    value = value if isinstance(value, dict) else {"clean": value}
    found = [value.get(name, value["clean"]) for name in CONDITIONS]
    return [v[CONDITIONS[:i].count(CONDITIONS[i])] if isinstance(v, list) else v for i, v in enumerate(found)]


class Runs:
    def __init__(self, root):
        self.root, self.folder = root, ResultsFolder(root)

    def add(
        self,
        method="tmc",
        dataset="pie",
        accuracy=(80, 90),
        *,
        seeds=(3407, 7, 601, 101, 503),
        uncertainty=0.25,
        settings=None,
        defaults=None,
        protocol=None,
        code="v1",
        data=None,
        group="trusted",
        fidelity="official",
        title=None,
        views=False,
        failed=False,
        oracle_gain=2,
        first_row=0,
        location="",
        data_caveat="",
        edit=None,
        seconds=1.5,
        citation="",
        **fields,
    ):
        """Store a run for each value in `accuracy`: how many of the 100 rows it gets right."""
        protocol, settings, data = protocol or Protocol(), settings or {}, data or f"{dataset}-1"
        defaults = DEFAULTS | METHOD_DEFAULTS.get(method, {}) | (defaults or {})
        records = []
        for seed, right in zip(seeds, accuracy, strict=False):
            rules = ["last", "oracle", "validation"] if protocol.validation else ["last", "oracle"]
            record = Result(
                key="",
                method=MethodInfo(method, title or method.upper(), group, fidelity, citation, code),
                dataset=DatasetInfo(
                    *(dataset, dataset, data, 500, [3, 5], ["left", "right"], list("wxyz")),
                    location=location,
                    caveat=data_caveat,
                ),
                seed=seed,
                protocol=protocol,
                config=defaults | fields.get("chosen", {}) | settings,
                defaults=defaults,
                settings=settings,
                **({"fold": 0, "numerics": 1, "calibration": int(protocol.calibrated)} | fields),
            )
            identity = [method, code, dataset, data, seed, record.fold, record.numerics, record.config]
            identity += [record.scenario, record.scenario_code]
            record = dataclasses.replace(record, key=digest([*identity, dataclasses.asdict(protocol)]))
            if failed:
                self.folder.save_failure(record, "non-finite loss", "Traceback: /home/someone/mine.py")
                records.append(record.recast(Request))
                continue
            record = dataclasses.replace(
                record,
                epochs=dict.fromkeys(rules, 1),
                conditions=CONDITIONS,
                seconds=seconds,
                parameters=1234,
            )
            rng, labels = np.random.default_rng(seed), np.arange(ROWS) % CLASSES
            corrupted = np.ones((len(CONDITIONS), ROWS), bool)
            corrupted[0] = corrupted[CONDITIONS.index("conflict"), ::2] = False
            arrays = {
                "test_rows": first_row + np.arange(ROWS)[::-1],
                "labels": labels,
                "ids": np.array([f"id,{row}" for row in range(ROWS)]),
                "corrupted": corrupted,
            }
            for rule in rules:
                counts = np.minimum(np.array(per_condition(right)) + oracle_gain * (rule == "oracle"), ROWS)
                found = predictions(rng, labels, counts, uncertainty and per_condition(uncertainty))
                if views:
                    found["view_probabilities"] = rng.dirichlet(np.ones(CLASSES), (VIEWS, ROWS))
                    found["view_uncertainty"] = rng.uniform(0.05, 1, (VIEWS, ROWS))
                    found["routing_weights"] = rng.dirichlet(np.ones(VIEWS + 1), (len(CONDITIONS), ROWS))
                arrays |= {f"{rule}/{name}": array for name, array in found.items()}
            if edit:
                edit(arrays)
            records.append(self.folder.save(record, arrays))
        return records

    def evaluate(self, record, condition, accuracy, code="1"):
        """Store one more condition of a run. Without an accuracy, it failed."""
        if accuracy is None:
            self.folder.save_evaluation(record, Evaluation(condition, "", error="it raised"), {})
            return
        rng, labels = np.random.default_rng(0), np.arange(ROWS) % CLASSES
        found = predictions(rng, labels, [accuracy], [0.5])
        del found["probabilities"]
        arrays = {f"{rule}/{name}": array for rule in record.epochs for name, array in found.items()}
        arrays |= {"labels": labels, "corrupted": np.ones((1, ROWS), bool)}
        self.folder.save_evaluation(record, Evaluation(condition, code), arrays)

    def ask(self, method, settings=None, sweep=None, code="v1", **fields):
        self.folder.announce(Announcement(method, code, Protocol(), settings or {}, sweep or {}, **fields))

    def table(self, name):
        """The lines of a written table, as dicts."""
        return list(csv.DictReader(io.StringIO(self.text(f"{name}.csv"))))

    def text(self, name):
        return (self.root / "report" / name).read_text(encoding="utf-8")


def values(lines, condition="clean"):
    """Those of an export's lines, by method and seed."""
    chosen = [line for line in lines if line["condition"] == condition]
    return {(line["method"], int(line["seed"])): round(float(line["value"]), 9) for line in chosen}


def pack(runs, folder):
    return packing.update(folder, loading.load(runs.root).results)


def ship(source, reports, monkeypatch):
    """Make this an installation whose shipped results are those of `source`."""
    real = _paths.shipped
    pack(source, reports / "reference")
    for path in real("reports").glob("*.*"):
        shutil.copy(path, reports)
    monkeypatch.setattr(_paths, "shipped", lambda name: reports if name == "reports" else real(name))
    return reports / "reference"


@pytest.fixture
def shipped_from(tmp_path, monkeypatch):
    """Ship the runs that a function adds. Gives their source, and the folder that they are packed in."""

    def make(fill):
        fill(source := Runs(tmp_path / "source"))
        return source, ship(source, tmp_path / "reports", monkeypatch)

    return make


@pytest.fixture(scope="session")
def runs_in():
    return Runs


@pytest.fixture
def runs(tmp_path):
    return Runs(tmp_path / "results")


@pytest.fixture
def report(bench, runs):
    """Run `bench report` on the folder of `runs`, and expect success."""

    def run(*arguments):
        outcome = bench("report", "--results", runs.root, *arguments)
        assert outcome.code == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def export(bench, runs):
    def run(*arguments):
        outcome = bench("export", "--results", runs.root, *arguments)
        assert outcome.code == 0, outcome.err
        return list(csv.DictReader(io.StringIO(outcome.out)))

    return run
