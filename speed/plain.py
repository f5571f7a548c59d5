"""The yardstick: a method of one stage, trained for five seeds as research scripts train it.

One seed follows another, with a per-sample Dataset behind a DataLoader, and stock Adam. The test rows are
scored once, at the end.

    python -m speed.plain METHOD DATASET [EPOCHS]
"""

import sys
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import benchmark as bench
from benchmark import _data
from benchmark._plugins.loading import select_one
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.splits import train_and_test


class Samples(Dataset):
    def __init__(self, views: list[np.ndarray], labels: np.ndarray) -> None:
        self.views, self.labels = views, labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[list[np.ndarray], int, int]:
        return [view[row] for view in self.views], self.labels[row], row


def accuracy(cls: Any, config: Any, data: _data.Dataset, seed: int) -> float:
    torch.manual_seed(seed)
    train, test = train_and_test(data, Protocol(split="random"), seed)
    views = scale([ViewScaler.fit(x[train], config.scaling) for x in data.views], data.views, np.float32)
    model = cls(bench.DataShape(data.view_dims, len(data.class_names), len(train)), config)
    optimiser = torch.optim.Adam(model.parameters(), config.lr, weight_decay=config.weight_decay)
    loader = DataLoader(
        Samples([x[train] for x in views], data.labels[train]), config.batch_size, shuffle=True
    )
    for epoch in range(1, config.epochs + 1):
        progress = bench.Progress(torch.tensor(float(epoch)), config.epochs)
        for inputs, labels, rows in loader:
            one_hot = torch.nn.functional.one_hot(labels, model.shape.classes).float()
            optimiser.zero_grad()
            terms = model.loss(bench.Batch(inputs, labels, one_hot, rows), progress)
            torch.stack(list(terms.values())).sum().backward()
            optimiser.step()
    return float(np.mean(model.predict([x[test] for x in views]).classes == data.labels[test]))


def main(method: str, dataset: str, epochs: str = "") -> None:
    entry, data = select_one(method), _data.load(dataset, _data.DataOptions())
    config = entry.config(data.name, {"epochs": int(epochs)} if epochs else {})
    print(f"accuracy {100 * np.mean([accuracy(entry.cls, config, data, seed) for seed in SEEDS]):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
