"""TUNED: evidence comes from a row and from its neighbours, and views that agree are fused.

The official code builds its graphs over each test batch, so test rows affect each other. Here each test row
is scored in a batch of its own, which stored training rows fill up to the size seen in training.
"""

import hashlib
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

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

QUERY_ROWS = 64  # Test rows scored at once. Each has a graph per view, so this bounds memory.
CACHE_BYTES = 384 * 2**20

Graphs = tuple[Tensor, Tensor]  # Â² [..., rows, rows] and Â1 [..., rows, 1]


def squared_distances(x: Tensor, y: Tensor) -> Tensor:
    """[rows of x, rows of y]"""
    return (x.square().sum(-1, keepdim=True) + y.square().sum(-1) - 2 * x @ y.T).clamp(min=0)


def adjacency(distances: Tensor, neighbours: int) -> Tensor:
    """The adaptive-neighbour graph A of squared `distances` [..., rows, rows]. A row is its own neighbour."""
    rows = distances.shape[-1]
    distances = distances * (1 - torch.eye(rows, dtype=distances.dtype, device=distances.device))
    nearest = distances.topk(min(neighbours + 1, rows), largest=False).values
    radius = nearest[..., -1:] + 1e-10  # δ
    weights = (radius - distances).relu() / (radius - nearest[..., :-1]).sum(-1, keepdim=True)
    return (weights + weights.mT) / 2


def graphs_of(distances: Tensor, neighbours: int) -> Graphs:
    """What two graph convolutions need of Â, the symmetrically normalised A + I."""
    loops = torch.eye(distances.shape[-1], dtype=distances.dtype, device=distances.device)
    graph = adjacency(distances, neighbours) + loops
    scale = graph.sum(-1, keepdim=True).rsqrt()
    graph = scale * graph * scale.mT
    return graph @ graph, graph.sum(-1, keepdim=True)


class GraphBranch(nn.Module):
    """A view's two graph convolutions, with nothing between them: Â (Â X W₁ᵀ + b₁) W₂ᵀ + b₂.

    They are evaluated as Â² X (W₂W₁)ᵀ + Â1 (W₂b₁)ᵀ + b₂, which never forms the wide hidden layer.
    """

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, inputs)
        self.second = nn.Linear(inputs, classes)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The parts that need no graph: X (W₂W₁)ᵀ [rows, classes], then W₂b₁ and b₂, each [1, classes]."""
        first, second = self.first, self.second
        return x @ (second.weight @ first.weight).T, first.bias[None] @ second.weight.T, second.bias[None]


def convolve(graphs: Graphs, projected: Tensor, inner_bias: Tensor, outer_bias: Tensor) -> Tensor:
    """The graph branches' evidence [..., views, rows, classes]."""
    two_hops, row_sums = graphs
    return softplus(torch.addcmul(two_hops @ projected + outer_bias, row_sums, inner_bias))


def similarities(evidence: Tensor) -> Tensor:
    """s, the mean cosine between views, without gradient: [..., V, rows, classes] -> [..., V, V]."""
    unit = normalize(evidence.detach(), dim=-1, eps=1e-8).flatten(-2)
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

    per_dataset = {
        "pie": {"consensus": "dirichlet"},
        "scene": {"lr": 3e-3, "epochs": 600, "anneal_epochs": 100},
    }
    search_space = {"hidden": (0, 256), "lr": (3e-4, 1e-3, 3e-3, 1e-2)}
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
        graphs = graphs_of(torch.stack([squared_distances(x, x) for x in views]), self.config.neighbours)
        return softplus(self.heads(views)) + convolve(graphs, *self.graph_parts(views))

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
        alpha = (torch.cat([evidence, fused[None]]) + 1).clamp(
            min=1e-3
        )  # Gaussian noise can make α negative.
        anneal = progress.ramp(config.anneal_epochs)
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
        stored = len(self.companions)
        companions = self.companions.split(self.shape.dims, -1)
        rows = [
            torch.cat(both) for both in zip(companions, views, strict=True)
        ]  # Companions, then test rows.
        distances = torch.stack([squared_distances(x, y) for x, y in zip(rows, companions, strict=True)])
        from_features = softplus(self.heads(rows))
        projected, *biases = self.graph_parts(rows)

        per_view, fused = [], []
        for start in range(stored, len(rows[0]), QUERY_ROWS):
            queries = slice(start, start + QUERY_ROWS)
            graphs = query_graphs(distances[:, :stored], distances[:, queries], self.config.neighbours)
            from_graph = convolve(graphs, batch_per_query(projected, stored, queries), *biases)
            evidence = self.with_consensus(batch_per_query(from_features, stored, queries) + from_graph)
            weights = view_weights(similarities(evidence), self.config.edge_threshold)  # [queries, views]
            own = evidence[:, :, -1].clone()  # [queries, views, classes]; a view would keep `evidence` alive.
            per_view.append(own)
            fused.append((weights.unsqueeze(-1) * own).sum(1))
        return Prediction.from_evidence(torch.cat(fused), per_view=torch.cat(per_view).transpose(0, 1))


def batch_per_query(x: Tensor, stored: int, queries: slice) -> Tensor:
    """[views, rows, width] -> [queries, views, stored + 1, width]: the companions, then the query itself."""
    own = x[:, queries].transpose(0, 1).unsqueeze(2)
    return torch.cat([x[:, :stored].expand(len(own), -1, -1, -1), own], 2)


_recent_graphs: dict[tuple[object, ...], Graphs] = {}  # The least recently used first.


def query_graphs(among: Tensor, to_companions: Tensor, neighbours: int) -> Graphs:
    """Each query's graphs, from distances `among` companions [views, stored, stored] and from the queries
    `to_companions` [views, queries, stored].

    The same rows are scored after every epoch, so on a CPU recent graphs are kept, keyed by all that they
    depend on.
    """
    stored = among.shape[-1]
    distances = torch.cat([among, to_companions], 1)

    def build() -> Graphs:
        columns = batch_per_query(
            distances, stored, slice(stored, None)
        )  # [queries, views, stored + 1, stored]
        last = torch.cat([columns[..., -1, :], torch.zeros_like(columns[..., -1, :1])], -1)
        return graphs_of(torch.cat([columns, last.unsqueeze(-1)], -1), neighbours)

    if distances.device.type != "cpu" or distances.requires_grad:
        return build()
    key = (hashlib.sha256(distances.numpy().tobytes()).digest(), distances.shape, distances.dtype, neighbours)
    graphs = _recent_graphs.pop(key) if key in _recent_graphs else build()
    _recent_graphs[key] = graphs
    while sum(two_hops.nbytes for two_hops, _ in _recent_graphs.values()) > CACHE_BYTES:
        del _recent_graphs[next(iter(_recent_graphs))]
    return graphs
