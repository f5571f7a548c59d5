"""TUNED: evidence comes from a row and from its neighbours, and views that agree are fused.

The official code builds its graphs over each test batch, so test rows affect each other. Here each test row
is scored in a batch of its own, which stored training rows fill up to the size seen in training.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, softplus

from benchmark import (
    Adam,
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
from benchmark.evidential import dirichlet_fit, dirichlet_kl
from benchmark.layers import ViewHeads

# Each test row has a graph per view. This many edges are built at once, which on a CPU stay in its cache.
CPU_EDGES, GPU_EDGES = 2**19, 2**25


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    """[rows of x, rows of y]"""
    return (x.square().sum(-1, keepdim=True) + y.square().sum(-1) - 2 * x @ y.T).clamp(min=0)


def distances_among(views: Views) -> Tensor:
    """[views, rows, rows], with an exact 0 from each row to itself."""
    distances = torch.stack([squared_distances(x, x) for x in views])
    return distances * (1 - torch.eye(len(views[0]), dtype=distances.dtype, device=distances.device))


def smallest(distances: Tensor, neighbours: int) -> Tensor:
    """Each row's k + 1 smallest `distances`, or all if it has fewer: [..., k + 1, rows], rising."""
    return distances.topk(min(neighbours + 1, distances.shape[-1]), largest=False).values.mT


def adjacency(distances: Tensor, nearest: Tensor) -> Tensor:
    """The adaptive-neighbour graph A = (R + Rᵀ)/2. A row is its own neighbour.

    `distances` [..., rows, rows] are squared and symmetric, and `nearest` is their `smallest`.
    """
    radius = nearest[..., -1:, :] + 1e-10  # δ: [..., 1, rows]
    half = 0.5 / (radius - nearest[..., :-1, :]).sum(-2, keepdim=True)
    outgoing, incoming = (radius.mT - distances).relu_(), (radius - distances).relu_()
    return torch.addcmul(incoming.mul_(half), outgoing, half.mT)


def query_graphs(among: Tensor, nearest: Tensor, to_companions: Tensor, neighbours: int) -> Tensor:
    """A [queries, views, stored + 1, stored + 1] of each query's batch: the companions, then the query.

    `among` [views, stored, stored] and its `nearest` serve every query, whose own distances are
    `to_companions` [queries, views, stored]. A query is inserted into each sorted list: none is sorted again.
    """
    own = pad(to_companions, (0, 1))
    distances = pad(among, (0, 1, 0, 1)).repeat(len(own), 1, 1, 1)
    distances[..., -1, :] = distances[..., -1] = own
    own_nearest = smallest(own.unsqueeze(-2), neighbours)
    count = own_nearest.shape[-2]
    below = pad(nearest, (0, 0, 1, 0))[:, :count].contiguous()
    above = pad(nearest, (0, 0, 0, 1), value=math.inf)[:, :count].contiguous()
    inserted = to_companions.unsqueeze(-2).clamp(below, above)
    return adjacency(distances, torch.cat([inserted, own_nearest], -1))


class GraphBranch(nn.Module):
    """A view's two graph convolutions, with nothing between them: Â (Â X W₁ᵀ + b₁) W₂ᵀ + b₂.

    They are evaluated as Â (Â X (W₂W₁)ᵀ + W₂b₁) + b₂, which never forms the wide hidden layer.
    """

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, inputs)
        self.second = nn.Linear(inputs, classes)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The parts that need no graph: X (W₂W₁)ᵀ [rows, classes], then W₂b₁ and b₂, each [1, classes]."""
        first, second = self.first, self.second
        return x @ (second.weight @ first.weight).T, first.bias[None] @ second.weight.T, second.bias[None]


def convolve(graph: Tensor, projected: Tensor, inner_bias: Tensor, outer_bias: Tensor) -> Tensor:
    """The graph branches' evidence [..., views, rows, classes], from A and their other parts."""
    scale = (graph.sum(-2, keepdim=True) + 1).rsqrt()

    def spread(x: Tensor) -> Tensor:
        """Multiply by Â, the normalised A + I. Products are far faster with the rows on the last axis."""
        x = scale * x
        return scale * (x @ graph + x)

    return softplus(spread(spread(projected.mT.contiguous()) + inner_bias.mT) + outer_bias.mT).mT


def similarities(evidence: Tensor) -> Tensor:
    """s, the mean cosine between views, without gradient: [..., V, rows, classes] -> [..., V, V]."""
    columns = evidence.detach().mT
    unit = (columns / columns.square().sum(-2, keepdim=True).sqrt().clamp(min=1e-8)).flatten(-2)
    return unit @ unit.mT / evidence.shape[-2]


def view_weights(similarity: Tensor, threshold: float) -> Tensor:
    """Each view's coefficient [..., views] in f = Σ_{i<j} π_ij (e_i + e_j) / 2V."""
    views = similarity.shape[-1]
    unused = torch.ones(views, views, dtype=torch.bool, device=similarity.device).tril()
    strongest = similarity.masked_fill(unused, -math.inf).amax((-2, -1), keepdim=True)
    scores = similarity * (similarity > threshold * strongest)  # A pruned edge stays in the softmax, at 0.
    edges = scores.masked_fill(unused, -math.inf)[..., :-1, :].softmax(-1)  # π: [..., views − 1, views]
    edges = torch.cat([edges, torch.zeros_like(edges[..., :1, :])], -2)
    return (edges.sum(-1) + edges.sum(-2)) / (2 * views)


@register(
    "tuned",
    title="TUNED",
    group="trusted",
    fidelity="official",
    citation="Huang, Qin, Liu, Ma, Chen, Fang, Ban, Sun, He. Trusted Unified Feature-Neighborhood Dynamics "
    "for Multi-View Classification. AAAI 2025.",
)
class TUNED(NeuralMethod):
    version = 1
    traceable = True

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500
        batch_size: int = setting(64, at_least=2)
        weight_decay: float = 1e-5
        anneal_epochs: int = setting(50, at_least=1)
        neighbours: int = setting(20, at_least=1)
        consensus: Literal["gaussian", "dirichlet"] = "gaussian"
        edge_threshold: float = setting(0.7, at_least=0, at_most=1)
        gamma: float = setting(1.0, at_least=0)
        hidden: int = setting(0, at_least=0)  # Of the feature branch.
        depth: int = setting(1, at_least=1)
        kl_weight: float = setting(1.0, at_least=0, added=True)

    per_dataset = {
        "pie": {"consensus": "dirichlet"},
        "scene": {"lr": 3e-3, "epochs": 600, "anneal_epochs": 100},
    }
    search_space = {"hidden": (0, 256), "lr": (1e-3, 3e-3, 1e-2, 3e-4)}
    min_views = 2
    holds_training_rows = True

    companions: Tensor  # [batch size − 1, all features]: the training rows that fill a test row's batch

    def __init__(self, shape: DataShape, config: Config) -> None:
        super().__init__(shape, config)
        self.heads = ViewHeads(shape.dims, shape.classes, config.hidden, config.depth)
        self.graph_branches = nn.ModuleList(GraphBranch(dim, shape.classes) for dim in shape.dims)
        if config.consensus == "gaussian":
            self.mixing = nn.Parameter(torch.rand(len(shape.dims), 2))  # θ
            self.noise_mean = nn.Parameter(torch.zeros(shape.classes))
            self.noise_scale = nn.Parameter(torch.ones(shape.classes))
        self.register_buffer(
            "companions", torch.zeros(min(config.batch_size - 1, shape.rows), sum(shape.dims))
        )

    def prepare(self, rows: TrainingRows) -> None:
        chosen = np.random.default_rng(rows.seed).choice(
            len(rows.labels), len(self.companions), replace=False
        )
        self.companions.copy_(torch.from_numpy(np.hstack([view[chosen] for view in rows.views])))

    def graph_parts(self, views: Views) -> list[Tensor]:
        """The three outputs of the graph branches, each stacked over the views."""
        outputs = [branch(x) for branch, x in zip(self.graph_branches, views, strict=True)]
        return [torch.stack(part) for part in zip(*outputs, strict=True)]

    def raw_evidence(self, views: Views) -> Tensor:
        """r [views, rows, classes] of one batch, whose rows are each other's neighbours."""
        distances = distances_among(views)
        graph = adjacency(distances, smallest(distances, self.config.neighbours))
        return softplus(self.heads(views)) + convolve(graph, *self.graph_parts(views))

    def with_consensus(self, raw: Tensor, strength: Tensor | None = None) -> Tensor:
        """Mix the random consensus into `raw` [..., views, rows, classes]. Test time has no `strength`."""
        if self.config.consensus == "dirichlet":
            if strength is None:
                return raw
            exponentials = -torch.log1p(-torch.rand_like(raw))
            return raw + strength * normalize(exponentials, p=1, dim=-1)  # Uniform on the simplex.
        noise_share, raw_share = self.mixing.softmax(-1).T[..., None, None]  # Each [views, 1, 1]
        if strength is None:
            return raw_share * raw
        noise = self.noise_mean + self.noise_scale * torch.randn_like(raw)
        return noise_share * strength * noise + raw_share * raw

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        config = self.config
        evidence = self.with_consensus(self.raw_evidence(batch.views), progress.epoch / progress.epochs)
        similarity = similarities(evidence)
        fused = (view_weights(similarity, config.edge_threshold)[:, None, None] * evidence).sum(0)
        alpha = (torch.cat([evidence, fused[None]]) + 1).clamp(min=1e-3)  # Noise can make it negative.
        anneal = config.kl_weight * progress.ramp(config.anneal_epochs)
        consistency = (
            -similarity.triu(1).sum() / math.comb(len(evidence), 2)
            + 0.01 * evidence.var(1).mean()
            - 1e-4 * evidence.flatten(1).norm(dim=1).sum()
        )
        return {
            "accuracy": (
                dirichlet_fit(alpha, batch.one_hot) + anneal * dirichlet_kl(alpha, batch.one_hot)
            ).mean(),
            "consistency": config.gamma * consistency,
        }

    def stages(self) -> list[Stage]:
        return [Stage(self.config.epochs, Adam(self.config.lr, self.config.weight_decay), min_batch=2)]

    def forward(self, views: Views) -> Prediction:
        config, stored = self.config, len(self.companions)
        companions = self.companions.split(self.shape.dims, -1)
        among = distances_among(companions)
        nearest = smallest(among, config.neighbours)
        pairs = list(zip(companions, views, strict=True))
        to_companions = torch.stack([squared_distances(x, y) for y, x in pairs], 1)
        rows = [torch.cat(pair) for pair in pairs]  # The companions, then the test rows.
        projected, *biases = self.graph_parts(rows)
        columns = torch.stack([projected.mT, softplus(self.heads(rows)).mT])

        size = max(1, (CPU_EDGES if among.is_cpu else GPU_EDGES) // among.numel())
        own, similarity = [], []
        for start in range(0, len(to_companions), size):
            queries = slice(start, start + size)
            graphs = query_graphs(among, nearest, to_companions[queries], config.neighbours)
            projected, from_features = batch_per_query(columns, stored, queries).unbind(1)
            evidence = self.with_consensus(from_features + convolve(graphs, projected, *biases))
            own.append(evidence[:, :, -1].clone())  # A view would keep all of `evidence` alive.
            similarity.append(similarities(evidence))
        per_view = torch.cat(own).transpose(0, 1)
        weights = view_weights(torch.cat(similarity), config.edge_threshold)  # [queries, views]
        return Prediction.from_evidence((weights.T.unsqueeze(-1) * per_view).sum(0), per_view=per_view)


def batch_per_query(columns: Tensor, stored: int, queries: slice) -> Tensor:
    """[..., classes, rows] -> [queries, ..., stored + 1, classes]: the companions, then the query itself."""
    own = columns[..., stored:][..., queries].movedim(-1, 0).unsqueeze(-1)
    return torch.cat([columns[..., :stored].expand(*own.shape[:-1], -1), own], -1).mT
