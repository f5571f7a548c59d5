"""Damage before the encoder."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from data.builders import read
from encode.samples import N, picture, saved, tone, write_birds
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

import benchmark
from benchmark._pipeline.parts import split
from benchmark._pipeline.spoiling import Faulty, Unmeetable
from benchmark._plugins import damage
from benchmark._protocol.protocol import Protocol
from benchmark._store import upgrade
from benchmark.conditions import raw

RANDOM = Protocol(split="random")


def spoilt(data, name, seed=0, scenario=None):
    """The test rows under a condition, and their numbers."""
    parts = split(data, RANDOM, seed, scenario=scenario and damage.select("scenario", [scenario])[0])
    return next(parts.spoiler().draws(damage.select("condition", [name])[0])), parts.numbers[parts.test]


@pytest.fixture
def birds(tmp_path, tiny):
    return read(saved(write_birds(tmp_path), tmp_path))


def test_the_built_ins_do_what_their_levels_say():
    rng, dot = np.random.default_rng(0), np.zeros((41, 41), np.uint8)
    dot[15:26, 15:26] = 255
    blurred = np.asarray(raw.blur(Image.fromarray(dot), 3, rng))
    assert np.abs(blurred - gaussian_filter(dot.astype(float), 3)).max() < 8
    pixels = np.asarray(raw.salt_and_pepper(Image.new("RGB", (100, 100), (9, 99, 199)), 0.3, rng)).reshape(
        -1, 3
    )
    colours, counts = np.unique(pixels, axis=0, return_counts=True)
    assert colours.tolist() == [[0, 0, 0], [9, 99, 199], [255, 255, 255]]
    assert counts / 10_000 == pytest.approx([0.15, 0.7, 0.15], abs=0.015)
    kept = list(map(int, raw.word_drop(" ".join(map(str, range(2000))), 0.25, rng).split()))
    assert kept == sorted(set(kept)) and len(kept) == pytest.approx(1500, abs=60)
    assert len(raw.word_drop("梟" * 2000, 0.25, rng)) == pytest.approx(1500, abs=60)
    sound = tone(440, seconds=1).astype(np.float32)
    noise = raw.audio_noise(sound, 0.1, rng) - sound
    assert 10 * np.log10(np.square(sound).sum() / np.square(noise).sum()) == pytest.approx(20, abs=0.2)


def test_damage_gives_the_features_of_the_damaged_files(birds, tmp_path):
    rows, numbers = spoilt(birds, "blur-1.5")
    for row in range(N):
        picture(row).filter(ImageFilter.GaussianBlur(1.5)).save(tmp_path / f"media/{row}.png")
    expected = read(tmp_path / "birds.csv").views
    np.testing.assert_array_equal(np.hstack(rows.views), np.hstack(expected)[numbers])
    assert rows.corrupted.all() and (expected[0] != birds.views[0]).any(1).all()


@pytest.mark.parametrize(
    ("name", "view"), [("salt-and-pepper-image", 0), ("audio-noise", 1), ("word-drop", 2)]
)
def test_an_item_is_damaged_and_encoded_once_for_all_seeds(birds, encoded, name, view):
    found = {}
    for seed in (0, 1, 2, 3, 0):
        rows, numbers = spoilt(birds, f"{name}-0.7", seed)
        changed = [(new != old[numbers]).any() for new, old in zip(rows.views, birds.views, strict=True)]
        assert changed == [v == view for v in range(3)]
        for number, features in zip(numbers, rows.views[view], strict=True):
            np.testing.assert_array_equal(found.setdefault(number, features), features)
    assert 0 < len(encoded) <= len(found) < 16
    assert not spoilt(birds, f"{name}-0")[0].corrupted.any()


def test_ones_own_condition_is_known_by_what_it_returns(birds, encoded):
    shade = [0]

    @benchmark.condition("paint", modality="image", default=1)
    def paint(item, level, rng):
        assert item.mode == "RGB"
        return item if item.getpixel((0, 0))[0] > 100 else Image.new("L", (5, 5), shade[0])

    (black, numbers), _ = spoilt(birds, "paint"), spoilt(birds, "paint")
    assert black.corrupted.tolist() == (numbers % 2 == 1).tolist() and len(encoded) == 1
    shade[0] = 200
    assert ((spoilt(birds, "paint")[0].views[0] != black.views[0]).any(1) == black.corrupted).all()

    @benchmark.condition("drift", modality="audio", default=1)
    def drift(item, level, rng):
        shade[0] += 1
        return item + shade[0]

    with pytest.raises(Faulty, match="keep no state"):
        spoilt(birds, "drift")


def test_under_a_scenario(birds):
    rows, _ = spoilt(birds, "blur-2", seed=1, scenario="missing-0.6")
    assert not rows.present[:, 0].all()
    assert (
        np.isnan(rows.views[0]).all(1).tolist()
        == (~rows.corrupted).tolist()
        == (~rows.present[:, 0]).tolist()
    )

    @benchmark.scenario("shift", default=1)
    def shift(train, test, level, rng):
        return train, replace(test, views=(test.views[0] + 1, *test.views[1:]))

    with pytest.raises(Unmeetable, match="the scenario has changed"):
        spoilt(birds, "blur-2", scenario="shift")


def test_the_files_of_an_archive_can_be_damaged(birds, tmp_path, tmp_path_factory):
    packed = read(shutil.make_archive(tmp_path_factory.mktemp("zip") / "birds", "zip", tmp_path))
    assert packed.content_hash == birds.content_hash
    assert spoilt(packed, "audio-noise-0.123")[0].corrupted.all()


def test_a_dataset_with_no_such_view(bench, tmp_path):
    done = bench(
        "run", "--methods", "tmc", "--datasets", "wdbc", "--conditions", "blur-2", "--results", tmp_path
    )
    assert done.code == 2 and "it damages pictures before their encoder, and no view holds any" in done.err


@pytest.mark.parametrize("modality", ["image", "audio", "text"])
def test_new_and_check(bench, tmp_path, monkeypatch, modality):
    monkeypatch.chdir(tmp_path)
    assert bench("new", "mine", "--modality", modality).code == 0
    assert (
        bench("check", "mine,blur,word-drop,audio-noise,salt-and-pepper-image", "--plugin", "mine.py").code
        == 0
    )
    (tmp_path / "bad.py").write_text(
        f"import benchmark\n@benchmark.condition('bad', modality={modality!r})\n"
        "def bad(item, level, rng): return [0]"
    )
    done = bench("check", "bad", "--plugin", "bad.py")
    assert done.code == 1 and "returned an item that is a list: return" in done.out


def test_a_stored_condition_on_features_does_not_pass_for_blur():
    assert upgrade.evaluation({"condition": "blur-0.5", "rows": "a1"})["condition"] == "own-blur-0.5"
    assert upgrade.evaluation({"condition": "blur-0.5", "rows": ""})["condition"] == "blur-0.5"
