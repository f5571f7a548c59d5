"""TEF: evolution finds a chain of fusion operators, which then joins the views as a pseudo-view.

The official repository has no search code, so stage 1 follows EDF, the first author's earlier search.
Everything that the official code decides on test rows is decided on rows held out from training.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, softplus

from benchmark import (
    Adam,
    Batch,
    DataShape,
    Method,
    NeuralMethod,
    Prediction,
    Progress,
    Stage,
    TrainConfig,
    Trainer,
    TrainingRows,
    Views,
    register,
    setting,
)
from benchmark.evidential import dirichlet_loss
from benchmark.layers import PerView
from benchmark.methods._features import features_entering
from benchmark.methods._weights import load_weights, weights_of

SUM, PRODUCT, CONCATENATION, MAXIMUM, MEAN = OPERATORS = range(5)
CROSSOVER_RATE, MUTATION_RATE = 0.9, 0.2
CANDIDATE_PATIENCE = 10
LARGEST_LOG_PRODUCT = 70  # float32 ends at 88.


class Budget(NamedTuple):
    population: int
    generations: int
    candidate_epochs: int


BUDGETS = {"reduced": Budget(8, 3, 20), "full": Budget(28, 20, 100)}


class Genome(NamedTuple):
    views: tuple[int, ...]  # The view that each leaf reads.
    operators: tuple[int, ...]  # What joins each leaf after the first to the chain.


class Chain(nn.Module):
    """Encode each leaf, then fold the codes from the left: views -> [rows, width]."""

    def __init__(self, genome: Genome, dims: Sequence[int], width: int) -> None:
        super().__init__()
        self.genome = genome
        self.leaves = nn.ModuleList(
            nn.Sequential(nn.BatchNorm1d(dims[view]), nn.Linear(dims[view], width), nn.ReLU())
            for view in genome.views
        )
        self.merges = nn.ModuleList(
            nn.Linear(2 * width, width) if operator == CONCATENATION else nn.Identity()
            for operator in genome.operators
        )

    def forward(self, views: Views) -> Tensor:
        fused, *codes = (leaf(views[view]) for leaf, view in zip(self.leaves, self.genome.views, strict=True))
        for operator, merge, code in zip(self.genome.operators, self.merges, codes, strict=True):
            if operator == PRODUCT:
                fused = fused * code
            elif operator == CONCATENATION:
                fused = merge(torch.cat([fused, code], -1))
            elif operator == MAXIMUM:
                fused = torch.maximum(fused, code)
            else:
                fused = fused + code if operator == SUM else (fused + code) / 2
        return fused


# Stage 1: the search.


class Candidate(NeuralMethod):
    """The softmax classifier whose held-out accuracy is a genome's fitness."""

    traceable = True

    def __init__(self, shape: DataShape, config: "TEF.Config", genome: Genome) -> None:
        super().__init__(shape, dataclasses.replace(config, batch_size=config.chunk_size))
        self.chain = Chain(genome, shape.dims, config.width)
        self.norm = nn.BatchNorm1d(config.width)
        self.classifier = nn.Linear(config.width, shape.classes)

    def logits(self, views: Views) -> Tensor:
        code = self.norm(self.chain(views))
        return self.classifier(normalize(code.sign() * (code.abs() + 1e-10).sqrt()))

    def forward(self, views: Views) -> Prediction:
        return Prediction(self.logits(views).softmax(-1))

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        return {"cross_entropy": cross_entropy(self.logits(batch.views), batch.one_hot)}

    def stages(self) -> list[Stage]:
        epochs = min(self.config.epochs, BUDGETS[self.config.budget].candidate_epochs)
        return [Stage(epochs, Adam(self.config.search_lr), min_batch=2)]


def first_generation(views: int, size: int, rng: np.random.Generator) -> list[Genome]:
    """`size` distinct genomes without repeated views, or all of them if there are fewer."""
    possible = sum(
        math.perm(views, leaves) * len(OPERATORS) ** (leaves - 1) for leaves in range(2, views + 1)
    )
    genomes: dict[Genome, None] = {}
    while len(genomes) < min(size, possible):
        leaves = rng.integers(2, views + 1)
        order, operators = rng.permutation(views)[:leaves], rng.integers(len(OPERATORS), size=leaves - 1)
        genomes[Genome(tuple(order.tolist()), tuple(operators.tolist()))] = None
    return list(genomes)


def crossover(first: Genome, second: Genome, rng: np.random.Generator) -> tuple[Genome, Genome]:
    """Cut each parent after a random leaf and swap the tails. A leaf keeps the operator that joins it."""
    i, j = (int(rng.integers(len(parent.views))) for parent in (first, second))
    return (
        Genome(first.views[: i + 1] + second.views[j + 1 :], first.operators[:i] + second.operators[j:]),
        Genome(second.views[: j + 1] + first.views[i + 1 :], second.operators[:j] + first.operators[i:]),
    )


def mutate(genome: Genome, views: int, rng: np.random.Generator) -> Genome:
    """Change one symbol to another value."""
    symbols, leaves = [*genome.views, *genome.operators], len(genome.views)
    position = int(rng.integers(len(symbols)))
    values = views if position < leaves else len(OPERATORS)
    symbols[position] = (symbols[position] + int(rng.integers(1, values))) % values
    return Genome(tuple(symbols[:leaves]), tuple(symbols[leaves:]))


def evolve(views: int, budget: Budget, evaluate: Callable[[Genome], float], rng: np.random.Generator) -> None:
    """Run the search. `evaluate` gives a genome's fitness, and sees each genome once."""
    fitness = functools.cache(evaluate)

    def tournament(genomes: list[Genome]) -> Genome:
        entrants = rng.choice(len(genomes), min(2, len(genomes)), replace=False)
        return max((genomes[entrant] for entrant in entrants), key=fitness)

    population = first_generation(views, budget.population, rng)
    best = max(population, key=fitness)
    for _ in range(budget.generations):
        children: list[Genome] = []
        while len(children) < budget.population:
            first = tournament(population)
            second = tournament([genome for genome in population if genome != first] or population)
            for child in crossover(first, second, rng) if rng.random() < CROSSOVER_RATE else (first, second):
                child = Genome(child.views[: 2 * views], child.operators[: 2 * views - 1])
                children.append(mutate(child, views, rng) if rng.random() < MUTATION_RATE else child)
        best = max([best, *children], key=fitness)
        population = [tournament(population + children) for _ in range(budget.population)]
        if best not in population:
            population[population.index(min(population, key=fitness))] = best


# Stage 2: evidential fusion.


def evidence_head(inputs: int, width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Linear(width, classes)
    )


class Fusion(NeuralMethod):
    """Its inputs are the views and, last, q: the probabilities from the search's winning network."""

    traceable = True

    def __init__(self, shape: DataShape, config: "TEF.Config", genome: Genome) -> None:
        super().__init__(DataShape((*shape.dims, shape.classes), shape.classes, shape.rows), config)
        self.heads = PerView(evidence_head(dim, config.width, shape.classes) for dim in shape.dims)
        self.chain = Chain(genome, [dim + shape.classes for dim in shape.dims], config.width)
        self.pseudo_head = evidence_head(config.width, config.width, shape.classes)

    def evidence(self, inputs: Views) -> Tensor:
        """[views + 1, rows, classes], the pseudo-view last."""
        *views, guide = inputs
        pseudo = self.pseudo_head(self.chain([torch.cat([x, guide], -1) for x in views]))
        return softplus(torch.cat([self.heads(views), pseudo[None]]))

    def fuse(self, evidence: Tensor) -> Tensor:
        """Dempster's rule, K (Π (1 + e/K) − 1). The official code folds the pseudo-view in twice.

        A chain of products can give an unusual row vast evidence. It is scaled down so as not to overflow.
        """
        classes = evidence.shape[-1]
        factors = (evidence / classes).log1p()
        product = factors.sum(0) + (self.config.pseudo_view_folds - 1) * factors[-1]
        excess = (product.amax(-1, keepdim=True) - LARGEST_LOG_PRODUCT).relu()
        return classes * (product - excess).clamp(min=0).expm1()

    def forward(self, views: Views) -> Prediction:
        with features_entering(self.pseudo_head) as features:
            evidence = self.evidence(views)
        return Prediction.from_evidence(self.fuse(evidence), per_view=evidence[:-1], **features)

    def loss(self, batch: Batch, progress: Progress) -> dict[str, Tensor]:
        """The mean loss of the batch's chunks. Each has its own BatchNorm statistics, so needs two rows."""
        chunks = zip(*(x.split(self.config.chunk_size) for x in batch.views), strict=True)
        parts = [self.evidence(chunk) for chunk in chunks if len(chunk[0]) > 1]
        sizes, evidence = [part.shape[1] for part in parts], torch.cat(parts, 1)
        anneal = self.config.kl_weight * ((progress.epoch - 1) / self.config.anneal_epochs).clamp(max=1)
        branches = torch.cat([evidence, self.fuse(evidence)[None]])
        per_row = dirichlet_loss(branches, batch.one_hot[: sum(sizes)], anneal)  # [views + 2, rows]
        losses = torch.stack([chunk.mean(1) for chunk in per_row.split(sizes, 1)]).mean(0)
        return {"views": losses[:-2].sum(), "pseudo_view": losses[-2], "fused": losses[-1]}

    def stages(self) -> list[Stage]:
        config = self.config
        reaches_last_chunk = (config.batch_size - 2) // config.chunk_size * config.chunk_size + 2
        return [Stage(config.epochs, Adam(config.lr, config.weight_decay), min_batch=reaches_last_chunk)]


class BestEpoch:
    """Follows a network's accuracy on held-out rows, and remembers its best weights.

    A few held-out rows tie many epochs, so log-loss chooses among those. Patience counts accuracy alone.
    """

    def __init__(self, network: NeuralMethod, held_out: TrainingRows) -> None:
        self.network, self.held_out = network, held_out
        self.accuracy, self.log_loss, self.epochs_since = -1.0, math.inf, 0

    def update(self) -> None:
        prediction, labels = self.network.predict(self.held_out.views), self.held_out.labels
        accuracy = float(np.mean(prediction.classes == labels))
        log_loss = -float(np.log(prediction.probabilities[np.arange(len(labels)), labels] + 1e-12).mean())
        self.epochs_since = 0 if accuracy > self.accuracy else self.epochs_since + 1
        if (accuracy, -log_loss) > (self.accuracy, -self.log_loss):
            self.accuracy, self.log_loss = accuracy, log_loss
            self.weights = {name: x.clone() for name, x in self.network.state_dict().items()}

    def restore(self) -> None:
        self.network.load_state_dict(self.weights)


@register(
    "tef",
    title="TEF",
    group="trusted",
    fidelity="official",
    citation="Liang, Fu, Qian, Guo, Liu. Trusted Multi-View Classification via Evolutionary Multi-View "
    "Fusion. ICLR 2025.",
)
class TEF(Method):
    version = 1

    @dataclass(frozen=True)
    class Config(TrainConfig):
        epochs: int = 500  # The most for stage 2, and for any candidate.
        batch_size: int = setting(192, at_least=2)  # Rows per update in stage 2.
        weight_decay: float = 1e-5
        chunk_size: int = setting(64, at_least=2)  # Rows per forward pass, and a candidate's batch size.
        budget: Literal["reduced", "full"] = "reduced"
        search_lr: float = setting(1e-3, above=0)
        held_out_fraction: float = setting(1 / 8, above=0, below=1)
        width: int = setting(128, at_least=1)
        pseudo_view_folds: int = setting(2, at_least=1)
        anneal_epochs: int = setting(20, at_least=1)
        lr_patience: int = setting(20, at_least=1)
        patience: int = setting(100, at_least=1)
        kl_weight: float = setting(1.0, at_least=0, added=True)

        def caveat(self) -> str:
            return "reduced search budget" if self.budget == "reduced" else ""

    search_space = {"lr": (3e-4, 1e-3, 3e-3, 1e-2), "pseudo_view_folds": (1, 2)}
    min_views = 2

    winner: Candidate
    fusion: Fusion

    def fit(self, rows: TrainingRows) -> Iterator[None]:
        config = self.config
        kept, held_out = rows.hold_out(config.held_out_fraction)
        shape = dataclasses.replace(self.shape, rows=len(kept.labels))
        self.winner = self.search(shape, kept, held_out)
        self.fusion = Fusion(shape, config, self.winner.chain.genome)

        kept, held_out = (
            dataclasses.replace(part, views=self.guided(part.views)) for part in (kept, held_out)
        )
        trainer, best = Trainer(self.fusion, kept), BestEpoch(self.fusion, held_out)
        for _ in trainer.epochs():
            best.update()
            yield
            if best.epochs_since >= config.patience:
                break
            if best.epochs_since and best.epochs_since % config.lr_patience == 0:
                trainer.lr_factor *= 0.3
        best.restore()

    def search(self, shape: DataShape, kept: TrainingRows, held_out: TrainingRows) -> Candidate:
        """The first of the fittest candidates, at its best epoch."""
        leader: list[tuple[float, Candidate]] = []

        def evaluate(genome: Genome) -> float:
            candidate = Candidate(shape, self.config, genome)
            best = BestEpoch(candidate, held_out)
            for _ in Trainer(candidate, kept).epochs():
                best.update()
                if best.epochs_since >= CANDIDATE_PATIENCE:
                    break
            if not leader or best.accuracy > leader[0][0]:
                best.restore()
                leader[:] = [(best.accuracy, candidate)]
            return best.accuracy

        budget = BUDGETS[self.config.budget]
        if len(shape.dims) == 2 and self.config.budget == "reduced":  # Try every two-leaf genome instead.
            budget = budget._replace(population=2 * len(OPERATORS), generations=0)
        evolve(len(shape.dims), budget, evaluate, np.random.default_rng(kept.seed))
        return leader[0][1]

    def guided(self, views: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
        """The views followed by q, computed from these very inputs so that perturbations reach it."""
        return (*views, self.winner.predict(views).probabilities)

    def predict(self, views: Sequence[np.ndarray]) -> Prediction:
        return self.fusion.predict(self.guided(views))

    def networks(self) -> nn.Module:
        return nn.ModuleDict({"winner": self.winner, "fusion": self.fusion})

    def state(self) -> dict[str, np.ndarray]:
        genome = {
            name: np.array(symbols, np.int64) for name, symbols in self.winner.chain.genome._asdict().items()
        }
        return genome | weights_of(self.networks())

    def load_state(self, state: Mapping[str, np.ndarray]) -> None:
        genome = Genome(*(tuple(state[name].tolist()) for name in Genome._fields))
        self.winner = Candidate(self.shape, self.config, genome)
        self.fusion = Fusion(self.shape, self.config, genome)
        load_weights(self.networks(), state)

    def parameter_count(self) -> int:
        return self.winner.parameter_count() + self.fusion.parameter_count()
