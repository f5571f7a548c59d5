"""TMNR: TMC whose evidence, in training alone, passes through a learned model of each row's label noise.

Every training row has a K × K transition matrix in each view, so memory grows as views · rows · classes².
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from benchmark import Adam, Batch, DataShape, Progress, Stage, TrainingRows, register, setting
from benchmark.evidential import dempster, dirichlet_loss, opinion
from benchmark.methods.tmc import TMC

SEARCH_ROWS = 1024  # Rows whose neighbours are sought at once.


def class_neighbours(x: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's nearest other rows with its label, and their affinities: both [rows, count].

    A small class repeats its farthest row, and a row alone in its class takes itself.
    """
    neighbours, affinity = labels.new_empty(len(x), count), x.new_empty(len(x), count)
    for label in labels.unique():
        members = (labels == label).nonzero().squeeze(1)
        ranks = torch.arange(1, count + 1).clamp(max=len(members) - 1)
        for rows in members.split(SEARCH_ROWS):
            # A matrix product's rounding would break the ties between duplicates.
            distances = torch.cdist(x[rows], x[members], compute_mode="donot_use_mm_for_euclid_dist")
            itself_first = distances.masked_fill(rows[:, None] == members, -1)
            nearest = itself_first.argsort(stable=True)[:, ranks]
            neighbours[rows] = members[nearest]
            affinity[rows] = (-distances.gather(1, nearest).square() / 2).exp()
    return neighbours, affinity


def diagonal_loss(matrices: Tensor, evidence: Tensor, one_hot: Tensor) -> Tensor:
    """D [views, rows]: the chance that a label stays follows the certainty of the row, or of that class."""
    certainty = 1 - opinion(evidence)[1].unsqueeze(-1)  # c: [views, rows, 1]
    of_class = (certainty * one_hot).sum(1, keepdim=True) / (one_hot.sum(0) + 1e-5)
    target = one_hot * certainty + (1 - one_hot) * of_class
    return (target - matrices.diagonal(dim1=-2, dim2=-1)).square().sum(-1)


def neighbour_loss(matrices: Tensor, of_neighbours: Tensor, affinity: Tensor, off_diagonal: Tensor) -> Tensor:
    """O [views, rows]: off the diagonal, a row's matrix stays near those of its neighbours."""
    gaps = off_diagonal * (matrices.unsqueeze(2) - of_neighbours) + 1e-10  # It sets the slope at equality.
    return (affinity * torch.linalg.vector_norm(gaps.flatten(-2), dim=-1)).mean(-1)


def consistency_loss(matrices: Tensor) -> Tensor:
    """C [rows]: the mean squared difference between a row's matrices, summed over pairs of views."""
    return len(matrices) * (matrices - matrices.mean(0)).square().mean((-2, -1)).sum(0)


@register(
    "tmnr",
    title="TMNR",
    group="trusted",
    fidelity="official",
    citation="Xu, Zhang, Guan, Zhao. Trusted Multi-view Learning with Label Noise. IJCAI 2024, 5263–5271.",
)
class TMNR(TMC):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TMC.Config):
        epochs: int = 100
        batch_size: int = 128
        lr: float = 1e-3
        anneal_epochs: int = 100
        neighbours: int = setting(5, at_least=1)
        beta: float = setting(0.01, at_least=0)
        gamma: float = setting(1e4, at_least=0)
        warmup_epochs: int = setting(10, at_least=0)  # Without the consistency term.

    per_dataset = {"pie": {"batch_size": 64}, "caltech": {"gamma": 1e3}}
    search_space = {"hidden": (0, 256), "epochs": (100, 300), "lr": (3e-3, 1e-2, 1e-3)}
    training_only = ("transition", "neighbours", "affinity", "off_diagonal")

    neighbours: Tensor  # int64 [views, training rows, k]
    affinity: Tensor  # [views, training rows, k]
    off_diagonal: Tensor  # [K, K]. Made inside a compiled step, it would be made again for every matrix.

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        cells = (len(shape.dims), shape.rows)
        self.transition = nn.Parameter(torch.eye(shape.classes).repeat(*cells, 1, 1))  # T
        self.register_buffer("neighbours", torch.zeros(*cells, config.neighbours, dtype=torch.int64))
        self.register_buffer("affinity", torch.zeros(*cells, config.neighbours))
        self.register_buffer("off_diagonal", 1 - torch.eye(shape.classes))

    def prepare(self, rows: TrainingRows) -> None:
        labels = torch.tensor(rows.labels)
        for view, x in enumerate(rows.views):
            found = class_neighbours(torch.tensor(x), labels, self.config.neighbours)
            self.neighbours[view], self.affinity[view] = found

    def matrices(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """T of `rows` [views, rows, K, K] and of their neighbours [views, rows, k, K, K].

        One lookup serves both, since each lookup costs a gradient as large as all the matrices.
        """
        views, count = self.transition.shape[:2]
        wanted = torch.cat([rows.expand(views, -1).unsqueeze(-1), self.neighbours.index_select(1, rows)], -1)
        wanted = wanted + count * torch.arange(views, device=rows.device)[:, None, None]
        found = self.transition.flatten(0, 1).index_select(0, wanted.flatten()).unflatten(0, wanted.shape)
        own, others = found.split([1, self.config.neighbours], 2)
        return own.squeeze(2), others

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config, one_hot = self.config, batch.one_hot
        matrices, of_neighbours = self.matrices(batch.rows)
        noisy = (self.evidence(batch.views).unsqueeze(-1) * matrices).sum(-2)  # ẽ: [views, rows, classes]
        anneal = config.kl_weight * ((progress.epoch - 1) / config.anneal_epochs).clamp(max=1)
        losses = dirichlet_loss(torch.cat([noisy, dempster(noisy)[None]]), one_hot, anneal).mean(1)
        affinity = self.affinity.index_select(1, batch.rows)
        apart = neighbour_loss(matrices, of_neighbours, affinity, self.off_diagonal)
        warmed_up = progress.epoch > config.warmup_epochs
        return {
            "views": losses[:-1].sum(),
            "fused": losses[-1],
            "diagonal": config.beta * diagonal_loss(matrices, noisy, one_hot).sum(0).mean(),
            "neighbours": config.beta * apart.sum(0).mean(),
            "consistency": config.gamma * (warmed_up * consistency_loss(matrices).mean()),
        }

    def project(self) -> None:
        """Make each row of each matrix a distribution again."""
        self.transition.clamp_(min=0)
        self.transition.div_(self.transition.sum(-1, keepdim=True).clamp(min=1e-12))

    def stages(self) -> list[Stage]:
        config = self.config
        return [Stage(config.epochs, Adam(config.lr, config.weight_decay), after_step=self.project)]
