"""NLC: mixup and a cross-view ranking loss resist label noise, and neighbours correct suspect labels."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from benchmark import (
    SGD,
    Batch,
    DataShape,
    NeuralMethod,
    Prediction,
    Progress,
    Stage,
    TrainConfig,
    TrainingRows,
    Views,
    register,
    setting,
)
from benchmark.evidential import view_pairs
from benchmark.layers import PerView, mlp
from benchmark.methods._features import features_entering

CALIBRATION_ROWS = 1024  # Rows encoded, or searched for neighbours, at once.


def encoder(inputs: int, classes: int) -> nn.Sequential:
    width = round(0.8 * inputs)
    return nn.Sequential(mlp([inputs, width, width, 1500, classes]), nn.BatchNorm1d(classes))


def draw_mixup(like: Tensor) -> tuple[Tensor, Tensor]:
    """λ₀ ~ Beta(½, ½), which is the arcsine law, and a permutation of the rows of `like`."""
    uniform = torch.rand((), dtype=like.dtype, device=like.device)
    return (math.pi / 2 * uniform).sin().square(), torch.randperm(len(like), device=like.device)


def mixup(tensors: Views) -> list[Tensor]:
    """Mix each row with one partner. All `tensors` share the partners and the proportion."""
    draw, partners = draw_mixup(tensors[0])
    own = torch.maximum(draw, 1 - draw)
    return [own * x + (1 - own) * x.index_select(0, partners) for x in tensors]


def prior_loss(log_probabilities: Tensor) -> Tensor:
    """The KL divergence from the uniform distribution to the batch's mean prediction."""
    rows, classes = log_probabilities.shape
    return math.log(rows / classes) - log_probabilities.logsumexp(0).mean()


def ranking_loss(codes: Tensor) -> Tensor:
    """A row's codes must be more alike than different rows': [views, rows, classes] -> [pairs]."""
    first, second = view_pairs(codes)
    norms = first.norm(dim=-1, keepdim=True) * second.norm(dim=-1).unsqueeze(1)
    scores = 2 * (first @ second.mT) / norms.clamp(min=1e-6)  # [pairs, rows, rows]
    excess = scores - scores.diagonal(dim1=1, dim2=2).unsqueeze(-1)
    return (excess * (excess >= -0.5)).mean((1, 2))


def label_agreement(probabilities: Tensor) -> Tensor:
    """1 − J(p_i, o(c)) [rows, classes]: J is the Jensen-Shannon divergence in bits, o(c) a softened label."""

    def part(target: float) -> Tensor:
        mean = (probabilities + target) / 2
        return (probabilities.xlogy(probabilities / mean) + target * (target / mean).log()) / (
            2 * math.log(2)
        )

    off, on = part(1e-4), part(1 - 1e-4)
    return 1 - (off.sum(-1, keepdim=True) - off + on)


def nearest_rows(codes: Tensor, allowed: Tensor, count: int) -> Tensor:
    """For each row, the `count` other `allowed` rows with the most similar codes: [rows, count]."""
    unit, positions = normalize(codes), torch.arange(len(codes), device=codes.device)
    return torch.cat(
        [
            (unit[rows] @ unit.T)
            .masked_fill(~allowed | (rows[:, None] == positions), -math.inf)
            .topk(count)
            .indices
            for rows in positions.split(CALIBRATION_ROWS)
        ]
    )


def clean_scores(codes: Tensor, agreement: Tensor, labels: Tensor, neighbours: int) -> Tensor:
    """How well the predictions for each row's neighbours agree with its label: [rows]."""
    near = nearest_rows(codes, torch.ones_like(labels, dtype=torch.bool), neighbours)
    return agreement[near, labels[:, None]].mean(-1)


@register(
    "nlc",
    title="NLC",
    group="non-trusted",
    fidelity="official",
    citation="Xu, Sun, Li, Duan, Ren, Liu, Peng. Noisy Label Calibration for Multi-View Classification. "
    "AAAI 2025, 39(20), 21797–21805.",
)
class NLC(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        scaling: Literal["minmax", "standard", "none"] = "standard"
        epochs: int = 100  # Of both stages together.
        batch_size: int = setting(128, at_least=2)
        lr: float = 1e-3  # Of the first stage.
        fine_tune_lr: float = setting(1e-3, above=0)
        momentum: float = setting(0.9, at_least=0, below=1)
        warmup_fraction: float = setting(0.2, above=0, at_most=1)  # The first stage's share of the epochs.
        alpha: float = setting(0.7, at_least=0)
        beta: float = setting(0.1, at_least=0)
        calibrate_labels: bool = False
        neighbours: int = setting(20, at_least=1)
        suspect_below: float = setting(0.45, at_least=0, at_most=1)
        relabel_above: float = setting(0.6, at_least=0, at_most=1)

    per_dataset = {
        **{name: {"lr": 0.05} for name in ("scene", "landuse", "leaves")},
        "caltech-6v": {"beta": 0.01},
    }
    per_scenario = {
        family: {"calibrate_labels": True} for family in ("label-noise", "pair-noise", "instance-noise")
    }
    search_space = {"lr": (1e-3, 3e-3, 1e-2, 5e-2), "beta": (0.01, 0.1)}
    min_views = 2

    varying: Tensor  # [all features]: 0 for a feature that is constant in training, else 1
    labels: Tensor  # int64 [training rows]: the labels as calibrated so far

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.encoders = PerView(encoder(dim, shape.classes) for dim in shape.dims)
        self.classifier = nn.Linear(shape.classes, shape.classes)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.register_buffer("varying", torch.ones(sum(shape.dims)))
        if config.calibrate_labels:
            self.register_buffer("labels", torch.zeros(shape.rows, dtype=torch.int64))

    def prepare(self, rows: TrainingRows) -> None:
        self.varying.copy_(torch.from_numpy(np.concatenate([np.ptp(x, axis=0) > 0 for x in rows.views])))
        if self.config.calibrate_labels:
            self.labels.copy_(torch.tensor(rows.labels))

    def encode(self, views: Views) -> Tensor:
        """The views' codes z: [views, rows, classes]."""
        masks = self.varying.split(self.shape.dims)
        return self.encoders([x * mask for x, mask in zip(views, masks, strict=True)])

    def classify(self, codes: Tensor) -> Tensor:
        return self.classifier(codes.mean(0).relu())

    def forward(self, views: Views) -> Prediction:
        with features_entering(self.classifier) as features:
            logits = self.classify(self.encode(views))
        return Prediction(logits.softmax(-1), **features)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        targets = batch.one_hot
        if self.config.calibrate_labels:
            classes = torch.arange(self.shape.classes, device=targets.device)
            targets = (self.labels.index_select(0, batch.rows)[:, None] == classes).to(targets.dtype)
        *views, targets = mixup([*batch.views, targets])
        codes = self.encode(views)
        log_probabilities = self.classify(codes).log_softmax(-1)
        return {
            "cross_entropy": -(targets * log_probabilities).sum(-1).mean(),
            "prior": self.config.alpha * prior_loss(log_probabilities),
            "ranking": self.config.beta * ranking_loss(codes).sum(),
        }

    def refresh_statistics(self, batch: Batch) -> None:
        """The official code scores the unmixed batch after each step, which moves BatchNorm's statistics."""
        self.encode(batch.views)

    def calibrate(self, everything: Batch) -> None:
        """Give each suspect row its trusted neighbours' label, if its own prediction agrees with them."""
        config, labels = self.config, self.labels[everything.rows]
        chunks = zip(*(x.split(CALIBRATION_ROWS) for x in everything.views), strict=True)
        codes = torch.cat([self.encode(chunk) for chunk in chunks], 1)
        fused, agreement = codes.mean(0), label_agreement(self.classify(codes).softmax(-1))
        neighbours = min(config.neighbours, len(labels) - 1)
        trusted = clean_scores(fused, agreement, labels, neighbours) >= config.suspect_below
        votes = labels[nearest_rows(fused, trusted, neighbours)]  # [rows, neighbours]
        weights = agreement.gather(1, votes)  # h
        elected = torch.zeros_like(agreement).scatter_add(1, votes, weights).argmax(-1)
        relabel = ~trusted & (weights.mean(-1) > config.relabel_above) & (trusted.sum() > neighbours)
        self.labels[everything.rows] = torch.where(relabel, elected, labels)

    def stages(self) -> list[Stage]:
        config = self.config
        first = max(1, round(config.warmup_fraction * config.epochs))
        warm_up = Stage(
            first,
            SGD(config.lr, config.momentum, config.weight_decay),
            min_batch=2,
            after_batch=self.refresh_statistics,
        )
        fine_tune = Stage(
            config.epochs - first,
            SGD(config.fine_tune_lr, config.momentum, config.weight_decay),
            train_mode=False,  # The official code never leaves evaluation mode after its first calibration.
            before_epoch=self.calibrate if config.calibrate_labels else None,
        )
        return [warm_up, fine_tune] if fine_tune.epochs else [warm_up]
