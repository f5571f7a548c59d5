"""The yardstick: a registered neural method trained as research scripts train it.

One seed after another, a per-sample Dataset behind a DataLoader, and stock optimisers. It scores the test
rows once, at the end. It prints the seconds of each seed.

    python speed/plain.py METHOD DATASET [--epochs N] [--seeds N] [--device cuda]
"""

import argparse
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

import benchmark as bench
from benchmark import _data
from benchmark._plugins.loading import select_one
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.splits import split_rows


class Rows(Dataset):
    def __init__(self, views: Sequence[np.ndarray], labels: np.ndarray) -> None:
        self.views, self.labels = views, labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[list[np.ndarray], int, int]:
        return [view[row] for view in self.views], self.labels[row], row


def optimiser_for(model: bench.NeuralMethod, stage: bench.Stage) -> torch.optim.Optimizer:
    parameters, rule = stage.parameters or model.parameters(), stage.optimiser
    if isinstance(rule, bench.SGD):
        return torch.optim.SGD(parameters, rule.lr, rule.momentum, weight_decay=rule.weight_decay)
    kind = torch.optim.AdamW if rule.decoupled else torch.optim.Adam
    return kind(parameters, rule.lr, weight_decay=rule.weight_decay)


def train(model: bench.NeuralMethod, rows: bench.TrainingRows) -> None:
    loader = DataLoader(Rows(rows.views, rows.labels), model.config.batch_size, shuffle=True)
    for stage in model.stages():
        optimiser = optimiser_for(model, stage)
        model.train(stage.train_mode)
        for epoch in range(1, stage.epochs + 1):
            optimiser.param_groups[0]["lr"] = stage.optimiser.lr * (
                stage.lr_factor(epoch) if stage.lr_factor else 1
            )
            progress = bench.Progress(torch.tensor(float(epoch), device=rows.device), stage.epochs)
            for views, labels, positions in loader:
                if len(labels) < stage.min_batch and len(loader) > 1:
                    continue
                labels = labels.to(rows.device)
                one_hot = torch.nn.functional.one_hot(labels, model.shape.classes).float()
                batch = bench.Batch(
                    [x.to(rows.device) for x in views], labels, one_hot, positions.to(rows.device)
                )
                for loss in stage.losses or [model.loss]:
                    optimiser.zero_grad()
                    torch.stack(list(loss(batch, progress).values())).sum().backward()
                    optimiser.step()
                if stage.after_batch:
                    with torch.no_grad():
                        stage.after_batch(batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method")
    parser.add_argument("dataset")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    entry, data = select_one(options.method), _data.load(options.dataset, _data.DataOptions())
    config = entry.config(data.name, {"epochs": options.epochs} if options.epochs else {})
    split_rows(
        data, Protocol(), 0
    )  # This and the next line import libraries, which is no part of a seed's time.
    torch.optim.Adam([torch.zeros(1)])
    for seed in SEEDS[: options.seeds]:
        began = time.perf_counter()
        torch.manual_seed(seed)
        split = split_rows(data, Protocol(), seed)
        views = scale(
            [ViewScaler.fit(view[split.train], config.scaling) for view in data.views], data.views, np.float32
        )
        rows = bench.TrainingRows(
            tuple(x[split.train] for x in views), data.labels[split.train], seed, options.device
        )
        model = entry.cls(bench.DataShape(data.view_dims, len(data.class_names), len(split.train)), config)
        with torch.no_grad():
            model.prepare(rows)
        train(model.to(options.device), rows)
        accuracy = np.mean(model.predict([x[split.test] for x in views]).classes == data.labels[split.test])
        print(f"seed {seed} accuracy {100 * accuracy:.2f} seconds {time.perf_counter() - began:.2f}")


if __name__ == "__main__":
    main()
