"""A model's predictions as CSV."""

from collections.abc import Mapping
from typing import Any, TextIO

import numpy as np

from benchmark._analysis.spreadsheet import set_texts, write_csv
from benchmark._api.prediction import Prediction
from benchmark._data.dataset import Unlabelled
from benchmark._store.model_file import Description


def write_predictions(
    file: TextIO,
    about: Description,
    prediction: Prediction,
    promised: Mapping[str, np.ndarray],
    samples: Unlabelled,
) -> None:
    """One line per row: its ID or number, label, promises, probabilities, uncertainty and routing weights."""
    classes, ids = prediction.classes, samples.ids
    columns: list[tuple[str, Any]] = [
        ("row", samples.rows.tolist()) if ids is None else ("id", map(str, ids))
    ]
    columns.append(("label", [about.class_names[index] for index in classes]))
    if "accepted" in promised:
        columns.append(("accepted", promised["accepted"].astype(int).tolist()))
    if (sets := promised.get("sets")) is not None:
        columns.append(("set", set_texts(sets, about.class_names)))
        flags = sets.T.astype(int).tolist()
        columns += [(f"in_set_{name}", x) for name, x in zip(about.class_names, flags, strict=True)]
    numbers = [
        (f"p_{name}", p) for name, p in zip(about.class_names, prediction.probabilities.T, strict=True)
    ]
    if prediction.uncertainty is not None:
        numbers.append(("uncertainty", prediction.uncertainty))
    if prediction.routing_weights is not None:
        names = about.view_names
        for index, weights in enumerate(prediction.routing_weights.T):
            numbers.append(
                (f"routing_{names[index] if index < len(names) else f'expert{index + 1}'}", weights)
            )
    columns += [(name, [f"{value:.7g}" for value in values]) for name, values in numbers]
    write_csv(file, [[name for name, _ in columns], *zip(*(values for _, values in columns), strict=True)])
