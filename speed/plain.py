"""The yardstick: a registered neural method trained as research scripts train it.

One seed after another, a per-sample Dataset behind a DataLoader, and stock optimisers. It scores the test
rows once, at the end. It prints the seconds of each seed.

    python -m speed.plain METHODS DATASETS [--epochs N] [--seeds N] [--device cuda] [--estimate]
"""

import argparse
import itertools
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

import benchmark as bench
from benchmark import _data
from benchmark._plugins.loading import select_one
from benchmark._protocol.protocol import SEEDS, Protocol
from benchmark._protocol.scaling import ViewScaler, scale
from benchmark._protocol.splits import train_and_test

_TIMED_EPOCHS = 2  # For an estimate, after one that warms up.


class Samples(Dataset):
    def __init__(self, views: Sequence[np.ndarray], labels: np.ndarray) -> None:
        self.views, self.labels = views, labels

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[list[np.ndarray], int, int]:
        return [view[row] for view in self.views], self.labels[row], row


def optimiser_for(parameters: list[torch.nn.Parameter], rule: Any) -> torch.optim.Optimizer:
    if isinstance(rule, bench.SGD):
        return torch.optim.SGD(parameters, rule.lr, rule.momentum, weight_decay=rule.weight_decay)
    if isinstance(rule, bench.Adam):
        kind = torch.optim.AdamW if rule.decoupled else torch.optim.Adam
        return kind(parameters, rule.lr, weight_decay=rule.weight_decay)
    return rule(parameters)


def epochs(model: bench.NeuralMethod, rows: bench.TrainingRows) -> Iterator[None]:
    """Train, and pause after each epoch."""
    loader = DataLoader(Samples(rows.views, rows.labels), model.config.batch_size, shuffle=True)

    def batch_of(views: Sequence[Tensor], labels: Tensor, positions: Tensor) -> bench.Batch:
        views, labels = [view.to(rows.device) for view in views], labels.to(rows.device)
        one_hot = torch.nn.functional.one_hot(labels, model.shape.classes).to(views[0].dtype)
        return bench.Batch(views, labels, one_hot, positions.to(rows.device))

    for stage in model.stages():
        parameters = list(stage.parameters or model.parameters())
        optimiser = optimiser_for(parameters, stage.optimiser)
        rates = [group["lr"] for group in optimiser.param_groups]
        for epoch in range(1, stage.epochs + 1):
            model.train(stage.train_mode)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * (stage.lr_factor(epoch) if stage.lr_factor else 1)
            if stage.before_epoch:
                whole = [*map(torch.tensor, rows.views)], torch.tensor(rows.labels)
                with torch.no_grad():
                    stage.before_epoch(batch_of(*whole, torch.arange(len(rows.labels))))
            progress = bench.Progress(torch.tensor(float(epoch), device=rows.device), stage.epochs)
            for views, labels, positions in loader:
                if len(labels) < stage.min_batch and len(loader) > 1:
                    continue
                batch = batch_of(views, labels, positions)
                for loss in stage.losses or [model.loss]:
                    optimiser.zero_grad()
                    torch.stack(list(loss(batch, progress).values())).sum().backward()
                    if stage.clip_norm:
                        torch.nn.utils.clip_grad_norm_(parameters, stage.clip_norm)
                    optimiser.step()
                    if stage.after_step:
                        with torch.no_grad():
                            stage.after_step()
                if stage.after_batch:
                    with torch.no_grad():
                        stage.after_batch(batch)
            yield


class Script:
    """One seed's rows and model."""

    def __init__(self, entry: Any, config: Any, data: _data.Dataset, seed: int, device: str) -> None:
        torch.manual_seed(seed)
        train, test = train_and_test(data, Protocol(), seed)
        scalers = [ViewScaler.fit(view[train], config.scaling) for view in data.views]
        views = scale(scalers, data.views, np.float32)
        self._test = [x[test] for x in views], data.labels[test]
        self._rows = bench.TrainingRows(tuple(x[train] for x in views), data.labels[train], seed, device)
        self._model = entry.cls(bench.DataShape(data.view_dims, len(data.class_names), len(train)), config)
        with torch.no_grad():
            self._model.prepare(self._rows)
        self._model.to(device)

    def accuracy(self) -> float:
        for _ in epochs(self._model, self._rows):
            pass
        views, labels = self._test
        return float(np.mean(self._model.predict(views).classes == labels))

    def estimate(self) -> float:
        """The seconds that all its epochs would take, at the pace of the first few."""
        total, ends = sum(stage.epochs for stage in self._model.stages()), [time.perf_counter()]
        for _ in itertools.islice(epochs(self._model, self._rows), 1 + _TIMED_EPOCHS):
            next(self._model.parameters()).sum().item()  # A GPU works on after Python has returned.
            ends.append(time.perf_counter())
        seconds = np.diff(ends)
        return total * float(np.mean(seconds[1:] if total > 1 else seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", help="with commas between")
    parser.add_argument("datasets", help="with commas between")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--estimate", action="store_true", help="time a few epochs of one seed, and scale up")
    options = parser.parse_args()
    torch.optim.Adam([torch.zeros(1)])  # It imports libraries, which is no part of a seed's time.
    for source in options.datasets.split(","):
        data = _data.load(source, _data.DataOptions())
        for entry in map(select_one, options.methods.split(",")):
            config = entry.config(data.name, {"epochs": options.epochs} if options.epochs else {})
            if options.estimate:
                seconds = options.seeds * Script(entry, config, data, SEEDS[0], options.device).estimate()
                print(f"{entry.name} on {data.name} estimate {seconds:.2f}", flush=True)
                continue
            for seed in SEEDS[: options.seeds]:
                began = time.perf_counter()
                accuracy = Script(entry, config, data, seed, options.device).accuracy()
                print(f"seed {seed} accuracy {100 * accuracy:.2f} seconds {time.perf_counter() - began:.2f}")


if __name__ == "__main__":
    main()
