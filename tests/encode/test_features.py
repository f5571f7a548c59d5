"""Encoders, their features, and the cache."""

import hashlib
import json
import shutil
import sys
import zipfile

import numpy as np
import pytest
import soundfile
import torch
import transformers
from data.builders import read
from encode.samples import N, caption, card, loaded, picture, saved, tone, write_birds
from PIL import Image
from safetensors.torch import load_file, save_file
from scipy.signal import resample_poly
from support import real_data, require

from benchmark import BenchError, load_dataset
from benchmark._encode import encoders, network
from benchmark._encode.features import features
from benchmark._pipeline.spoiling import spoilt_items
from benchmark._plugins import damage
from speed.tiny_encoders import write_encoder


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    def empty(name="cache"):
        monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / name))

    empty()
    return empty


def states(folder, processor, *given, **options):
    """Every layer's output, by transformers alone."""
    inputs = getattr(transformers, processor).from_pretrained(folder)(*given, return_tensors="pt", **options)
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True)


def through(kind, folder, contents):
    running = network.Network(encoders.find(kind, str(folder), None, True), folder, "cpu")
    return np.concatenate(list(running.batches(contents)))


def test_the_default_encoders_on_real_files(tmp_path, real):
    archive = real_data() / "multimodal" / "av-digits" / "media.zip"
    require(archive.exists(), "BENCH_DATA_DIR has no multimodal/av-digits")
    lines = [line.split(",") for line in archive.with_name("table.csv").read_text().splitlines()]
    rows = [lines[number][:3] for number in (1, 2, 2101, 2102)]
    with zipfile.ZipFile(archive) as media:
        media.extractall(tmp_path, [name for row in rows for name in row[:2]])
    texts = [
        "a round and empty figure",
        "it stands for nothing at all",
        "one more than six",
        "the days of a week",
    ]
    table = [",".join([*row, text]) for row, text in zip(rows, texts, strict=True)]
    (tmp_path / "digits.csv").write_text("\n".join(["audio,image,label,text", *table]))
    data = read(tmp_path / "digits.csv")
    assert data.view_dims == (768, 384, 384)
    samples = resample_poly(soundfile.read(tmp_path / rows[0][0])[0], 2, 1)
    image = Image.open(tmp_path / rows[0][1]).convert("RGB")
    expected = [
        states(real["audio"], "AutoFeatureExtractor", samples, sampling_rate=16_000)
        .hidden_states[6][0]
        .mean(0),
        states(real["image"], "AutoImageProcessor", image).pooler_output[0],
        states(real["text"], "AutoTokenizer", texts[0]).last_hidden_state[0].mean(0),
    ]
    for view, wanted in zip(data.views, expected, strict=True):
        np.testing.assert_allclose(view[0], wanted, atol=2e-4)


def test_a_card_chooses_the_encoder_and_its_layer(tmp_path, models, monkeypatch):
    saved(write_birds(tmp_path), tmp_path)
    shutil.copytree(models["text"], tmp_path / "mine")
    views = "".join(
        f"[[views]]\nname = 'l{n}'\ntext = 'words'\nencoder = 'mine'\nlayer = {n}\n" for n in (2, 1)
    )
    (tmp_path / "card.toml").write_text(f'path = "birds.csv"\n{views}')
    monkeypatch.chdir(tmp_path / "media")
    data, layers = (
        read(tmp_path / "card.toml"),
        states(models["text"], "AutoTokenizer", caption(3)).hidden_states,
    )
    for view, layer in zip(data.views, (2, 1), strict=True):
        np.testing.assert_allclose(view[3], layers[layer][0].mean(0), atol=1e-6)
    weights = hashlib.sha256((tmp_path / "mine" / "model.safetensors").read_bytes()).hexdigest()
    assert [(each.weights, each.layer) for each in data.encoders] == [(weights, 2), (weights, 1)]


def test_features_do_not_depend_on_the_batch(models, monkeypatch):
    contents = {
        "image": [picture(row) for row in range(5)],
        "audio": [
            tone(300 * (i + 1), seconds=s).astype("f") for i, s in enumerate([0.2, 0.5, 0.2, 0.001, 11])
        ],
        "text": ["an owl", "a wren sings", "an ant", "", "wren " * 200],
    }
    for kind, own in contents.items():
        alone = np.concatenate([through(kind, models[kind], [content]) for content in own])
        np.testing.assert_array_equal(through(kind, models[kind], own[::-1])[::-1], alone)
        with monkeypatch.context() as patch:
            patch.setattr(torch, "get_num_threads", lambda: 3)
            patch.setattr(torch, "set_num_threads", int)
            np.testing.assert_array_equal(through(kind, models[kind], own), alone)
        with monkeypatch.context() as patch:  # As on a GPU.
            patch.setattr(network.Network, "_apart", network.Network._stacked)
            np.testing.assert_allclose(through(kind, models[kind], own), alone, atol=1e-5)


def test_all_of_a_long_item_counts(models):
    first, second = tone(300, seconds=9).astype("f"), tone(900, seconds=9).astype("f")
    both, one, two = through("audio", models["audio"], [np.concatenate([first, second]), first, second])
    np.testing.assert_allclose(both, (one + two) / 2, atol=1e-6)
    first, second = "a " * 254, "b " * 100
    both, one, two = through("text", models["text"], [first + second, first, second])
    np.testing.assert_allclose(both, (256 * one + 102 * two) / 358, atol=1e-6)


def test_features_are_computed_once_and_survive_an_interruption(
    tmp_path, tiny, encoded, empty_cache, monkeypatch
):
    table = write_birds(tmp_path)[["photo", "label"]]
    whole = loaded(table, tmp_path).views[0]
    empty_cache("another")
    monkeypatch.setattr(network, "BATCH", 4)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        pieces = network.Network._pieces

        def interrupted(self, content):
            if len(encoded) == N + 9:
                raise KeyboardInterrupt
            return pieces(self, content)

        patch.setattr(network.Network, "_pieces", interrupted)
        loaded(table, tmp_path)
    encoded.clear()
    np.testing.assert_array_equal(loaded(table, tmp_path).views[0], whole)
    assert len(encoded) == N - 8
    (tmp_path / "media").rename(tmp_path / "moved")
    picture(99).save(tmp_path / "moved/0.png")
    after = loaded(table.replace("media", "moved", regex=True), tmp_path).views[0]
    assert len(encoded) == N - 8 + 1
    assert (after != whole).any(1).tolist() == [True] + [False] * (N - 1)


def test_the_hash_covers_items_and_weights_but_not_rounding(tmp_path, models, empty_cache, monkeypatch):
    saved(table := write_birds(tmp_path), tmp_path)

    def hashed(folder, more=""):
        path = card(tmp_path, {"image": folder}, [("image", "photo")])
        path.write_text(path.read_text() + more)
        return read(path).content_hash

    usual, copy = hashed(models["image"]), shutil.copytree(models["image"], tmp_path / "copy")
    assert hashed(copy) == hashed(copy, "layer = 2") == usual
    others = {hashed(copy, "layer = 1"), hashed(write_encoder("image", tmp_path / "other", seed=1))}
    edit(copy / "preprocessor_config.json", do_normalize=False)
    others.add(hashed(copy))
    empty_cache("another machine")
    pooled = network.Network._pooled
    monkeypatch.setattr(network.Network, "_pooled", lambda *given: [x + 1e-5 for x in pooled(*given)])
    assert hashed(models["image"]) == usual
    picture(99).save(tmp_path / table.photo[0])
    assert len({usual, hashed(models["image"]), *others}) == 5


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: picture(99).save(folder / "media/0.png"),
        lambda folder: write_encoder("image", folder / "model", seed=1),
    ],
)
def test_a_change_after_loading_never_reaches_the_cache(tmp_path, models, empty_cache, change):
    saved(write_birds(tmp_path), tmp_path)
    folder = shutil.copytree(models["image"], tmp_path / "model")
    data = read(card(tmp_path, {"image": folder}, [("image", "photo")]))
    (blurred,) = spoilt_items(damage.select("condition", ["blur-1"])[0], data.raw, 0).values()
    change(tmp_path)
    with pytest.raises(BenchError, match="repeat the command"):
        features(blurred)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def pickled(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def with_own_code(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    edit(folder / "config.json", model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.M"})


def with_a_weight_lost(folder):
    weights = {name: x.clone() for name, x in load_file(folder / "model.safetensors").items()}
    save_file({name: x for name, x in weights.items() if "cls" not in name}, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "more", "told"),
    [
        (pickled, "", "a pickle can run code"),
        (with_own_code, "", "without code from its repository"),
        (with_a_weight_lost, "", "may lack weights"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "", "does not work as an encoder"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "", "an encoder for image needs"),
        (shutil.rmtree, "", "neither a folder nor a name"),
        (lambda folder: (folder / "adapter_config.json").touch(), "", "has an adapter"),
        (lambda folder: edit(folder / "config.json", depths=[2, 2]), "layer = 1", "no numbered layers"),
        (str, "layer = 3", "has the layers 1 to 2"),
        (str, "text = 'words'", "just one of image, audio, text and columns"),
    ],
)
def test_an_encoder_that_cannot_be_used(tmp_path, models, spoil, more, told):
    saved(write_birds(tmp_path), tmp_path)
    spoil(folder := shutil.copytree(models["image"], tmp_path / "model"))
    path = card(tmp_path, {"image": folder}, [("image", "photo")])
    path.write_text(path.read_text() + more)
    with pytest.raises(BenchError, match=told):
        load_dataset(path)
    assert not (folder / "ran").exists()


def test_offline_without_the_model_or_without_the_extra(tmp_path, monkeypatch):
    saved(write_birds(tmp_path), tmp_path)
    path = card(tmp_path, {"text": "some/model"}, [("text", "words")])
    with pytest.raises(BenchError, match=r"downloads are off.*hf download some/model --local-dir FOLDER"):
        load_dataset(path, offline=True)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(BenchError, match=r"pip install 'tmur-bench\[raw\]'"):
        load_dataset(path)


def test_a_damaged_cache_is_named(tmp_path, tiny, empty_cache):
    (tmp_path / "cache/features").mkdir(parents=True)
    (tmp_path / "cache/features/files.sqlite").write_text("no database " * 20)
    with pytest.raises(BenchError, match=r"files\.sqlite .* delete that file"):
        loaded(write_birds(tmp_path), tmp_path)
