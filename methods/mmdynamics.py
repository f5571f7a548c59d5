"""MMDynamics: a gate weighs each feature, and a view's code is scaled by its predicted confidence."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from benchmark import (
    Adam,
    Batch,
    DataShape,
    NeuralMethod,
    Prediction,
    Progress,
    Stage,
    TrainConfig,
    Views,
    register,
    setting,
)
from benchmark.layers import PerView
from benchmark.methods._features import features_entering


@register(
    "mmdynamics",
    title="MMDynamics",
    group="non-trusted",
    fidelity="paper",
    citation="Han et al. Multimodal Dynamics: Dynamical Fusion for Trustworthy Multimodal Classification. "
    "CVPR 2022.",
)
class MMDynamics(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 1001
        batch_size: int = 8192  # The official code takes all its rows in one batch.
        lr: float = 1e-3  # The official 1e-4, set for omics, leaves other data undertrained.
        weight_decay: float = 1e-4
        decay_epochs: int = setting(500, at_least=1)  # The rate falls fivefold after this many.
        hidden: int = setting(1000, at_least=1)
        dropout: float = setting(0.5, at_least=0, below=1)

    per_dataset = {"rosmap": {"lr": 1e-4}, "brca": {"lr": 1e-4, "epochs": 2501}}
    search_space = {"hidden": (300, 1000), "lr": (3e-4, 1e-3, 3e-3, 1e-4)}

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        width = config.hidden
        self.gates = nn.ModuleList(nn.Linear(dim, dim) for dim in shape.dims)
        self.encoders = PerView(
            nn.Sequential(nn.Linear(dim, width), nn.ReLU(), nn.Dropout(config.dropout)) for dim in shape.dims
        )
        self.heads = PerView(nn.Linear(width, shape.classes) for _ in shape.dims)
        self.confidences = PerView(nn.Linear(width, 1) for _ in shape.dims)
        self.classifier = nn.Linear(len(shape.dims) * width, shape.classes)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_normal_(layer.weight)
                nn.init.zeros_(layer.bias)

    def consult(self, views: Views) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Fused logits [rows, classes] and the views' [views, rows, classes], then each view's confidence
        and mean gate, both [views, rows]. A confidence has no sigmoid, so it may leave [0, 1]."""
        gates = [gate(x).sigmoid() for gate, x in zip(self.gates, views, strict=True)]
        codes = self.encoders([gate * x for gate, x in zip(gates, views, strict=True)])
        confidence = self.confidences(codes)  # [views, rows, 1]
        fused = self.classifier((confidence * codes).transpose(0, 1).flatten(1))
        return fused, self.heads(codes), confidence.squeeze(-1), torch.stack([g.mean(-1) for g in gates])

    def forward(self, views: Views) -> Prediction:
        with features_entering(self.classifier) as features:
            fused, logits, confidence, mean_gate = self.consult(views)
        return Prediction(
            fused.softmax(-1),
            view_probabilities=logits.softmax(-1),
            diagnostics={"view_weights": confidence.T, "mean_gate": mean_gate.T},
            **features,
        )

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        fused, logits, confidence, mean_gate = self.consult(batch.views)
        log_true = (batch.one_hot * logits.log_softmax(-1)).sum(-1)  # [views, rows]
        return {
            "fused": cross_entropy(fused, batch.one_hot),
            "views": -log_true.sum(0).mean(),
            "confidence": (confidence - log_true.exp()).square().sum(0).mean(),  # The target learns too.
            "sparsity": mean_gate.sum(0).mean(),
        }

    def stages(self) -> list[Stage]:
        config = self.config

        def steps(epoch: int) -> float:
            return 0.2 ** ((epoch - 1) // config.decay_epochs)

        return [Stage(config.epochs, Adam(config.lr, config.weight_decay), lr_factor=steps)]
