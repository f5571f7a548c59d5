"""A small table of pictures, recordings and captions, in which every view tells the two classes apart."""

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from benchmark import load_dataset

N = 20
LABELS = np.array(["owl", "wren"])[np.arange(N) % 2]


def picture(row):
    noise = np.random.default_rng(row).integers(60, size=(12, 18, 3))
    return Image.fromarray((noise + [(190, 0, 0), (0, 0, 190)][row % 2]).astype(np.uint8))


def tone(hertz, rate=16_000, seconds=0.2):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def caption(row):
    return f"{['a grey owl hoots', 'tiny wrens sing by'][row % 2]} at {row}, late; or early"


def write_birds(folder):
    """Write the files, and return their table."""
    (folder / "media").mkdir(parents=True, exist_ok=True)
    for row in range(N):
        picture(row).save(folder / f"media/{row}.png")
        soundfile.write(folder / f"media/{row}.wav", tone([300, 2000][row % 2] + row), 16_000)
    rows = range(N)
    paths = {
        name: [f"media/{row}.{end}" for row in rows] for name, end in (("photo", "png"), ("song", "wav"))
    }
    return pd.DataFrame({**paths, "words": list(map(caption, rows)), "label": LABELS})


def saved(table, folder, name="birds.csv", **options):
    table.to_csv(folder / name, index=False, **options)
    return folder / name


def card(folder, models, views=(("image", "photo"), ("audio", "song"), ("text", "words")), top=""):
    lines = [f"[[views]]\n{kind} = '{column}'\nencoder = '{models[kind]}'\n" for kind, column in views]
    (folder / "birds.toml").write_text(f'path = "birds.csv"\n{top}\n' + "".join(lines))
    return folder / "birds.toml"


def loaded(table, folder, **options):
    return load_dataset(saved(table, folder), **options)
