import pytest
from made_up import values

from benchmark import BenchError, load_results
from benchmark._protocol.protocol import Protocol

CLEAN_ACCURACY = ("--metric", "accuracy", "--selection", "last")


def test_the_columns_and_units_are_those_of_the_manual(runs, export):
    runs.add(accuracy=[80], uncertainty=0.25)
    lines = export()
    assert list(lines[0]) == ["method", "dataset", "seed", "selection", "condition", "metric", "value"]
    clean = {(x["selection"], x["metric"]): float(x["value"]) for x in lines if x["condition"] == "clean"}
    assert clean["last", "accuracy"] == 80
    assert clean["oracle", "accuracy"] == 82
    assert clean["last", "u_ece"] == pytest.approx(80 - 75)
    assert clean["last", "mean_uncertainty"] == 0.25
    assert ("last", "seconds") not in clean
    assert {x["value"] for x in export("--metric", "seconds")} == {"1.5"}
    assert {x["value"] for x in export("--metric", "parameters")} == {"1234.0"}


def test_each_setting_and_protocol_has_its_own_label(runs, export):
    runs.add(accuracy=[10])
    runs.add(accuracy=[20], settings={"hidden": 256, "epochs": 5})
    runs.add(accuracy=[30], protocol=Protocol(trials=8, tuning_fraction=0.2), chosen={"lr": 0.1})
    runs.add(accuracy=[40], protocol=Protocol(calibrated=True, validation=0.125))
    runs.add(accuracy=[50], protocol=Protocol(split="given", precision="float64"))
    runs.add("tmur", accuracy=[60], settings={"beta": 0.0}, defaults={"beta": 0.0})
    assert {method: value for (method, _), value in values(export(*CLEAN_ACCURACY)).items()} == {
        "tmc": 10,
        "tmc[epochs=5,hidden=256]": 20,
        "tmc[tuned,trials=8]": 30,
        "tmc[calibrated,validation=0.125]": 40,
        "tmc[split=given,precision=float64]": 50,
        "tmur": 60,
    }
    chosen = export(*CLEAN_ACCURACY, "--methods", "TMC[hidden=256, epochs=5],tmur")
    assert sorted(values(chosen).values()) == [20, 60]


def test_folds_and_draws_are_averaged_and_a_seed_with_a_missing_fold_is_left_out(runs, export):
    kfold = Protocol(split="kfold", folds=2)
    runs.add(accuracy=[{"clean": 70, "strength-2": [10, 20]}, 99], protocol=kfold, fold=0)
    runs.add(accuracy=[{"clean": 80, "strength-2": [30, 40]}], protocol=kfold, fold=1)
    lines = export(*CLEAN_ACCURACY)
    assert values(lines) == {("tmc[split=kfold,folds=2]", 3407): 75}
    assert values(lines, "strength-2") == {("tmc[split=kfold,folds=2]", 3407): 25}


def test_predictions_carry_the_users_ids_and_class_names(runs, export):
    runs.add(accuracy=[80])
    lines = export("--predictions")
    assert [int(line["row"]) for line in lines] == list(range(100))
    assert (lines[0]["id"], lines[0]["label"], lines[0]["predicted"]) == ("id,99", "z", "w")
    assert sum(line["label"] == line["predicted"] for line in lines) == 80
    assert all(line[f"p_{line['predicted']}"] == line["confidence"] for line in lines)


def test_the_data_frame_equals_the_export(runs, export):
    runs.add()
    frame = load_results(runs.root)
    assert frame.astype(str).values.tolist() == [
        [*list(line.values())[:-1], str(float(line["value"]))] for line in export()
    ]
    with pytest.raises(BenchError, match="no results"):
        load_results(runs.root / "nowhere")
