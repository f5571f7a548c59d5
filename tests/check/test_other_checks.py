"""`bench new`, `bench check` and `bench plugins` for conditions, scenarios and metrics."""

import json

import pytest

HEADER = "import itertools\nfrom dataclasses import replace\nimport numpy as np\nimport benchmark as bench\n"
HEADER += "calls = itertools.count(2)\n"
ARGUMENTS = {
    "condition": "test, train, level, rng",
    "scenario": "train, test, level, rng",
    "metric": "outcome",
}


@pytest.mark.parametrize("kind", ARGUMENTS)
def test_a_new_plugin_conforms_and_is_listed(tmp_path, monkeypatch, bench, kind):
    monkeypatch.chdir(tmp_path)
    assert bench("new", "my-own", "--kind", kind).code == 0
    assert bench("check", "my-own", "--plugin", "my-own.py").out.endswith("all checks passed\n")
    listed = json.loads(bench("plugins", "--json", "--kind", kind, "--plugin", "my-own.py").out)
    assert [each["name"].removesuffix("-LEVEL") for each in listed if each["from"] == "my-own.py"] == [
        "my-own"
    ]
    taken = {"condition": "noise", "scenario": "missing", "metric": "accuracy"}[kind]
    assert bench("new", taken, "--kind", kind).code == 2


def test_the_built_in_conditions_and_scenarios_conform(bench):
    names = "noise,noisy-view-1,strength,conflict,mismatch,missing-view"
    outcome = bench("check", f"{names},label-noise,pair-noise,missing,open-set,long-tail,accuracy,u_ece")
    assert outcome.out.endswith("all checks passed\n")


@pytest.mark.parametrize(
    ("kind", "returned", "check", "words"),
    [
        ("condition", "test.views", "returns sound rows", "returned a tuple: return Rows"),
        ("condition", "replace(test, views=test.views[1:])", "returns sound rows", "2 views in place of 3"),
        ("condition", "replace(test, views=[x.T for x in test.views])", "returns sound rows", "wrong shape"),
        ("condition", "replace(test, views=[x * np.nan for x in test.views])", "returns sound rows", "NaN"),
        ("condition", "test.take(range(5))", "returns sound rows", "keep them all"),
        ("condition", "replace(test, labels=test.labels * 0)", "returns sound rows", "test labels"),
        ("condition", "test.view", "returns sound rows", "(mine.py, line 8)"),
        ("condition", "replace(test, views=[x + next(calls) for x in test.views])", "same seed", "`rng`"),
        ("condition", "test", "changes something", "changed nothing"),
        ("scenario", "train", "returns sound rows", "return (train, test)"),
        ("scenario", "test, train", "returns sound rows", "test rows among the training rows"),
        ("scenario", "train, replace(test, labels=test.labels * 0)", "returns sound rows", "test labels"),
        ("scenario", "replace(train, labels=train.labels + 1), test", "returns sound rows", "outside 0 to 3"),
        ("metric", "outcome.confidence", "returns one finite number", "return one number"),
        ("metric", "next(calls)", "same outcome", "keep no state"),
        ("metric", "outcome.uncertainty.mean()", "no uncertainty", "return None if"),
        ("metric", "outcome.confidence[~outcome.correct].mean()", "every row right", "returned nan"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_fault_is_caught_with_its_fix(tmp_path, bench, kind, returned, check, words):
    code = f"{HEADER}@bench.{kind}('mine')\ndef mine({ARGUMENTS[kind]}):\n    return {returned}\n"
    (tmp_path / "mine.py").write_text(code)
    outcome = bench("check", "mine", "--plugin", tmp_path / "mine.py")
    (failure,) = (line for line in outcome.out.splitlines() if "FAIL" in line)
    assert (outcome.code, failure.startswith(f"  FAIL  {check}"), words in failure) == (1, True, True), (
        failure
    )
