"""Raw views from the command line and from Python, as a user meets them."""

import hashlib
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from data.builders import write_card
from encode.samples import LABELS, N, card, saved, write_birds
from sklearn.model_selection import cross_val_score
from support import follow

from benchmark import BenchError, MultiViewClassifier, load_dataset, load_results
from speed.tiny_encoders import write_encoder

SIZES = {"size_1": np.sin(np.arange(N)), "size_2": np.cos(np.arange(N))}


@pytest.fixture
def birds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_birds(tmp_path)


def test_the_guide(birds, real, bench, encoded):
    for row, label in enumerate(LABELS):
        Path("birds", label).mkdir(parents=True, exist_ok=True)
        for end in ("png", "wav"):
            shutil.move(f"media/{row}.{end}", f"birds/{label}")
    names, _ = follow("raw-data.md", bench)
    assert len(encoded) == 2 * N + 2 * 4  # Each file once, and the test rows' once more with their damage.
    assert pd.read_csv("predictions.csv").label.tolist() == sorted(LABELS)
    assert names["model"].predict({"song": [None], "photo": [Path("birds/wren/1.png")]}).tolist() == ["wren"]
    weights = hashlib.sha256((real["image"] / "model.safetensors").read_bytes()).hexdigest()
    for page in ("report.md", "index.html"):
        text = Path("results/report", page).read_text()
        assert f"photo by facebook/dinov2-small, layer 12, weights {weights[:12]}" in text
        assert "standard deviation of 2 pixels, before the encoder." in text
        assert "change their features, not the items" in text


def test_workers_and_reports_only_read_the_cache(birds, models, bench, tmp_path):
    birds.loc[3, "photo"] = ""
    saved(birds, tmp_path)
    path = card(tmp_path, models)
    run = [
        "run",
        "--datasets",
        path,
        "--seeds",
        7,
        "--epochs",
        1,
        "--jobs",
        1,
        "--conditions",
        "word-drop-0.4",
    ]
    refused = bench(*run, "--methods", "logreg")
    assert refused.code == 2 and "line 5: the whole view 'photo' is empty" in refused.err
    Path("watch.py").write_text(
        "import sys, benchmark\n"
        "@benchmark.condition('watch', default=1)\ndef watch(test, train, level, rng):\n"
        "    assert {'pytest', 'transformers'} & set(sys.modules) != {'transformers'}\n"
        "    return test\n"
    )
    done = bench(*run[:-1], "word-drop-0.4,watch", "--plugin", "watch.py", "--methods", "logreg,uimc")
    assert done.code == 0 and "take no mask: logreg. With --impute" in done.err
    assert set(load_results().query("condition == 'word-drop-0.4'").method) == {"uimc[epochs=1]"}
    (record,) = (json.loads(file.read_text()) for file in Path("results").glob("runs/uimc/*/*.json"))
    assert [each["name"] for each in record["dataset"]["encoders"]] == [
        str(models[k]) for k in ("image", "audio", "text")
    ]
    script = (
        "import sys, benchmark\nfrom benchmark._cli.main import main\n"
        f"benchmark.load_dataset({str(path)!r})\n"
        f"assert main(['export', '--datasets', {str(path)!r}]) == 0\n"
        "assert not {'torch', 'transformers', 'soundfile'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_saved_model_finds_its_columns_and_refuses_other_weights(birds, models, bench, tmp_path):
    saved(birds.assign(**SIZES), tmp_path)
    shutil.copytree(models["image"], "eyes")
    path = card(tmp_path, models | {"image": "eyes"}, [("image", "photo"), ("text", "words")])
    path.write_text(path.read_text() + "[[views]]\nname = 'size'")
    assert bench("fit", "--method", "logreg", "--dataset", path, "--out", "m.safetensors").code == 0
    usual = bench("predict", "m.safetensors", path).out.splitlines()

    def predicted(table, *options, source="new.csv"):
        saved(table, tmp_path, "new.csv")
        return bench("predict", "m.safetensors", source, *options)

    new = birds.assign(**SIZES)[["size_2", "words", "size_1", "photo"]]
    assert (
        predicted(new).out.splitlines()
        == predicted(new.rename(columns={"photo": "f"})).out.splitlines()
        == usual
    )
    assert predicted(new[:1]).out.splitlines()[1].split(",")[1] == "owl"
    assert "the view words and the view size are missing" in predicted(new[["photo"]]).err
    assert len(predicted(new[["words"]], "--impute").out.splitlines()) == N + 1
    assert (
        predicted(new.assign(photo=""), "--impute").out
        == predicted(new.drop(columns="photo"), "--impute").out
    )
    gappy = new.assign(photo=new.photo.mask(new.index == 1, ""))
    assert predicted(gappy, "--drop-incomplete").out.splitlines() == usual[:2] + usual[3:]
    probabilities = pd.read_csv(io.StringIO("\n".join(usual))).filter(like="owl").to_numpy()[:, 0]
    np.testing.assert_allclose(
        MultiViewClassifier.load("m.safetensors").predict_proba(new)[:, 0], probabilities, atol=1e-4
    )

    shutil.move("eyes", "moved")
    write_encoder("image", tmp_path / "eyes", seed=1)
    assert "has other weights" in predicted(new).err
    with pytest.raises(BenchError, match="has other weights"):
        MultiViewClassifier.load("m.safetensors").predict(new)
    moved = write_card(tmp_path, path.read_text().replace("eyes", "moved").replace("birds", "new"))
    assert predicted(new, source=moved).out.splitlines() == usual


def test_the_classifier_gives_what_it_would_on_the_features(birds, tiny, tmp_path):
    birds.loc[2, "song"] = None
    frame = birds.drop(columns="label").assign(**SIZES)
    features = load_dataset(saved(birds.assign(**SIZES), tmp_path)).views
    expected = MultiViewClassifier("logreg").fit(features, LABELS).predict_proba(features)
    views = [list(map(Path, birds.photo)), birds.song, birds.words.to_numpy(), frame[list(SIZES)]]
    for X in (frame, views, dict(zip("abcd", views, strict=True))):
        model = MultiViewClassifier("logreg").fit(X, LABELS)
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)
    with pytest.raises(BenchError, match="the model's view a needs pictures"):
        model.predict(features)
    with pytest.raises(BenchError, match=r"a of X, sample 2: gone\.png is missing"):
        model.predict(X | {"a": [birds.photo[0], "gone.png", *birds.photo[2:]]})
    chosen = MultiViewClassifier("logreg", encoders={"words": {"encoder": tiny["text"], "layer": 1}})
    assert not np.allclose(chosen.fit(frame, LABELS).predict_proba(frame), expected, atol=1e-6)
    assert cross_val_score(chosen, frame, LABELS, cv=2).min() > 0.8
