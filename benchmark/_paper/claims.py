"""The paper's claims, each tested on the stored results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from math import comb

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.differences import FEWEST_SEEDS, Contrast, Difference, difference, less
from benchmark._analysis.marks import NO_OP, cell_marks
from benchmark._analysis.numbers import counted, listed, printed
from benchmark._analysis.rows import Row
from benchmark._analysis.standings import Standings
from benchmark._analysis.statistics import ALPHA
from benchmark._paper import paper
from benchmark._paper.coverage import PaperScope
from benchmark._paper.sensitivity import sensitivity_sweep
from benchmark._report import filling
from benchmark._report.document import Entry, Table
from benchmark._report.ledger import Ledger

HOLDS, FAILS, WITHIN_NOISE, LACKS_DATA = "holds", "fails", "within seed noise", "lacks data"
TOLERATED_RANGE = 1.0  # In points of accuracy. The paper has no number for "little sensitivity".
_VERDICTS = {1: HOLDS, 0: WITHIN_NOISE, -1: FAILS}
_RULES = ("last", "oracle")
_PARTIAL = "From part of the paper's methods or datasets."
_UNTESTED = f"A test takes {FEWEST_SEEDS} seeds or more, and a difference that varies."

Weights = Mapping[str, float]  # Of each condition, in what is measured.

_ON_CLEAN: Weights = {CLEAN: 1}
_RESCALED: Weights = dict.fromkeys(paper.STRENGTH, 1 / len(paper.STRENGTH))
_RESCALING_LOSS: Weights = {CLEAN: 1} | {name: -weight for name, weight in _RESCALED.items()}


@dataclass(frozen=True)
class Finding:
    verdict: str
    evidence: str
    is_partial: bool = False
    p: float | None = None  # If one test decides.


@dataclass
class _Witness:
    """Measures differences under one rule, and keeps the marks of the scores in them."""

    scope: PaperScope
    ledger: Ledger
    rule: str
    marks: list[str] = field(default_factory=list)

    def standings(
        self, rows: Sequence[Row], datasets: Sequence[str], metric: str, conditions: Iterable[str]
    ) -> Standings:
        return Ledger(self.scope, self.rule).standings(rows, datasets, [metric], [*conditions])

    def difference(self, contrasts: Iterable[Contrast]) -> Difference | None:
        usable = [contrast for contrast in contrasts if all(score.competes for _, score in contrast)]
        scores = (score for contrast in usable for _, score in contrast)
        self.marks += [mark for score in scores for mark in self.ledger.marks(score) if mark != NO_OP]
        return difference(usable)

    def lacking(self, *items: str) -> Finding:
        command = filling.command(self.scope.options, "reproduce", *items)
        return Finding(LACKS_DATA, f"Needs {FEWEST_SEEDS} or more seeds of: {command}")


def _contrast(
    found: Standings, rows: tuple[Row, Row], dataset: str, metric: str, weights: Weights
) -> Contrast:
    """The first row less the second."""
    return [
        (sign * weight, found.score(row, dataset, metric, condition))
        for sign, row in zip((1, -1), rows, strict=True)
        for condition, weight in weights.items()
    ]


def _judged(found: Difference, better: int, evidence: str, is_partial: bool) -> Finding:
    if (p := found.estimate.p) is None:
        return Finding(LACKS_DATA, f"{evidence} {_UNTESTED}")
    return Finding(_VERDICTS[better * found.estimate.sign()], evidence, is_partial, p)


def _leads(
    witness: _Witness, items: Sequence[str], metric: str, weights: Weights, better: int, tuned: bool = False
) -> Finding:
    """Whether the paper's method beats every rival of `items`, on average over their shared datasets.

    Only rivals that were checked against their authors' code decide. All are `tuned` alike, or none is.
    """
    scope = witness.scope
    methods = [method for method in paper.ITEMS[items[0]].methods if method != paper.METHOD]
    lacking = witness.lacking(*items)
    if tuned:
        lacking = Finding(LACKS_DATA, f"Needs bench tune, with equal trials, of {paper.METHOD} and a rival.")
    if (ours := scope.plain(paper.METHOD, tuned=tuned)) is None:
        return lacking
    in_paper = [dataset for item in items for dataset in paper.ITEMS[item].datasets]
    datasets = scope.present([ours], in_paper) or scope.present([ours], scope.datasets)
    candidates = [row for method in methods if (row := scope.plain(method, datasets, tuned))]
    rivals = [row for row in candidates if row.protocol.trials == ours.protocol.trials]
    if tuned and rivals:
        rivals += [row for m in paper.SELF_TUNING if m in methods and (row := scope.plain(m, datasets))]
    standings = witness.standings([ours, *rivals], datasets, metric, weights)
    contrasts = {
        row: {d: _contrast(standings, (ours, row), d, metric, weights) for d in datasets} for row in rivals
    }
    differences = {row: found for row in rivals if (found := witness.difference(contrasts[row].values()))}
    judges = [row for row in differences if scope.results.methods[row.method].fidelity == "official"]
    if not judges:
        return lacking

    def against(rows: Sequence[Row], kind: str) -> tuple[Difference, str]:
        def ease(row: Row) -> tuple[int, bool, float]:
            estimate = differences[row].estimate
            return better * estimate.sign(), estimate.p is None, better * estimate.mean

        closest = min(rows, key=ease)
        found = differences[closest]
        return found, (
            f"{found.shown()} points over {counted(found.datasets, 'dataset')} from "
            f"{scope.title(closest)}, the {f'hardest of {counted(len(rows), kind)}' if rows[1:] else kind}."
        )

    contests = [
        [contrasts[row][d] for row in judges if all(s.competes for _, s in contrasts[row][d])]
        for d in datasets
    ]
    fullest = max(map(len, contests))  # A win over fewer rivals is not the same win.
    wins = [all(better * _lead(c) >= 0 for c in contest) for contest in contests if len(contest) == fullest]
    found, words = against(judges, "checked rival")
    evidence = f"Differs by {words} Best or tied on {sum(wins)} of {len(wins)}."
    if others := [row for row in differences if row not in judges]:
        evidence += f" Not judged: {against(others, 'reconstruction')[1]}"
    is_partial = len(differences) < len(methods) or any(
        d.datasets < len(in_paper) for d in differences.values()
    )
    return _judged(found, better, evidence, is_partial or not {*in_paper} <= {*datasets})


def _lead(contrast: Contrast) -> float:
    """The first row's value less the second's, each as it is printed."""
    sides = contrast[: len(contrast) // 2], contrast[len(contrast) // 2 :]
    return sum(float(printed(sum(weight * (score.mean or 0) for weight, score in side))) for side in sides)


def _uncertainty_rises(witness: _Witness) -> Finding:
    scope, signs = witness.scope, {}
    if (row := scope.plain(paper.METHOD)) is None:
        return witness.lacking("figure3")
    standings = witness.standings([row], scope.datasets, "mean_uncertainty", paper.NOISE)
    for dataset in scope.datasets:
        levels = [standings.score(row, dataset, "mean_uncertainty", condition) for condition in paper.NOISE]
        steps = [witness.difference([less(higher, lower)]) for lower, higher in pairwise(levels)]
        if all(step and step.estimate.p is not None for step in steps):
            signs[scope.dataset_title(dataset)] = min(step.estimate.sign() for step in steps if step)
    if not signs:
        return witness.lacking("figure3")
    evidence = (
        f"It rises at every step on {list(signs.values()).count(1)} of {counted(len(signs), 'dataset')}."
    )
    for sign, words in ((-1, "It falls at some step on"), (0, "A step is within seed noise on")):
        if titles := [title for title, found in signs.items() if found == sign]:
            evidence += f" {words} {listed(titles)}."
    return Finding(
        _VERDICTS[min(signs.values())], evidence, len(signs) < len(paper.ITEMS["figure3"].datasets)
    )


def _helps(witness: _Witness, index: int, weights: Weights = _ON_CLEAN) -> Finding:
    scope = witness.scope
    if not (rows := scope.ablation_rows):
        return witness.lacking("table4")
    ablated, full = rows[index], rows[-1]
    in_paper = paper.ITEMS["table4"].datasets
    datasets = scope.present([ablated], in_paper) or scope.present([ablated], scope.datasets)
    marks = {d: cell_marks(ablated, scope.cell(ablated, d), witness.rule) for d in datasets}
    changed = [d for d in datasets if all(mark.sentence != NO_OP for mark in marks[d])]
    standings = witness.standings([full, ablated], changed, "accuracy", weights)
    found = witness.difference(_contrast(standings, (full, ablated), d, "accuracy", weights) for d in changed)
    if found is None:
        return witness.lacking("table4")
    evidence = f"It adds {found.shown()} points of accuracy over {counted(found.datasets, 'dataset')}."
    return _judged(found, 1, evidence, not {*in_paper} <= {*datasets})


def _is_insensitive(witness: _Witness) -> Finding:
    scope, sweep = witness.scope, sensitivity_sweep(witness.scope)
    if sweep is None:
        return witness.lacking("figure4")
    datasets, ranges = scope.swept_datasets(sweep), {}
    standings = Ledger(scope, witness.rule, sweep.seeds).standings(sweep.rows, datasets)
    for dataset in datasets:
        scores = (standings.score(row, dataset) for row in sweep.rows)
        points = sorted((score for score in scores if score.competes), key=lambda score: score.mean or 0)
        if len(points) < len(sweep.rows) or len(points[0].seeds) < FEWEST_SEEDS:
            continue  # A point that crashed or was not run may be the worst.
        found = witness.difference([less(points[-1], points[0])])
        assert found
        ranges[dataset] = found.estimate
    if not ranges:
        return witness.lacking("figure4")
    wide = [span for span in ranges.values() if metric_named("accuracy").merit(span.mean) > TOLERATED_RANGE]
    widest = max(ranges, key=lambda dataset: ranges[dataset].mean)
    evidence = (
        f"Over {len(sweep.rows)} settings, accuracy spans at most {TOLERATED_RANGE:g} point on "
        f"{len(ranges) - len(wide)} of {counted(len(ranges), 'dataset')}. The widest span is "
        f"{printed(ranges[widest].mean)}, on {scope.dataset_title(widest)}."
    )
    # The extremes were picked from among all pairs, so the level is lowered as by Bonferroni.
    if any(span.sign(ALPHA / comb(len(sweep.rows), 2)) for span in wide):
        verdict = FAILS
    elif any(span.p is None for span in wide):
        return Finding(LACKS_DATA, f"{evidence} {_UNTESTED}")
    else:
        verdict = WITHIN_NOISE if wide else HOLDS
    return Finding(verdict, evidence, not {*paper.ITEMS["figure4"].datasets} <= {*ranges})


_best_accuracy = partial(_leads, items=("table1", "table7"), metric="accuracy", weights=_ON_CLEAN, better=1)
_lowest_u_ece = partial(_leads, items=("table2",), metric="u_ece", weights=_ON_CLEAN, better=-1)
_when_rescaled = partial(_leads, items=("table3",), metric="accuracy")
_router_helps = partial(_helps, index=paper.ABLATIONS.index(paper.UNIFORM))
_DAMAGE: dict[str, Weights] = {
    "in conflict": {"conflict": 1},
    "with rescaled views": _RESCALED,
    "with a view missing": {"missing-view": 1},
}

_CLAIMS: dict[str, Callable[[_Witness], Finding]] = {
    "Best accuracy": _best_accuracy,
    "Best accuracy when all are tuned": partial(_best_accuracy, tuned=True),
    "Lowest U-ECE": _lowest_u_ece,
    "Lowest U-ECE when all are tuned": partial(_lowest_u_ece, tuned=True),
    "Best accuracy with rescaled views": partial(_when_rescaled, weights=_RESCALED, better=1),
    "Loses least to rescaled views": partial(_when_rescaled, weights=_RESCALING_LOSS, better=-1),
    "Uncertainty rises with noise": _uncertainty_rises,
    **{f"{variant.part} helps": partial(_helps, index=i) for i, variant in enumerate(paper.ABLATIONS)},
    **{f"The router helps {words}": partial(_router_helps, weights=w) for words, w in _DAMAGE.items()},
    f"Little sensitivity to {listed(paper.SYMBOLS.values())}": _is_insensitive,
}


def table(scope: PaperScope) -> list[Table]:
    if paper.METHOD not in scope.results.methods and "claims" not in scope.named_items:
        return []
    ledger, lines = Ledger(scope), []
    for claim, test in _CLAIMS.items():
        for rule in _RULES:
            witness = _Witness(scope, ledger, rule)
            finding = test(witness)
            verdict = Entry(finding.verdict, p=finding.p)
            if finding.verdict != LACKS_DATA:
                verdict = verdict.marked(*([_PARTIAL] if finding.is_partial else []), *witness.marks)
            lines.append(
                [Entry(claim if rule == _RULES[0] else ""), Entry(rule), verdict, Entry(finding.evidence)]
            )
    claims = ledger.table(
        "claims",
        f"The paper's claims about {scope.method_title(paper.METHOD)}",
        "Computed from the stored results. Methods have their defaults, unless a claim says they are tuned.",
        ["Claim", "Rule", "Verdict", "Evidence"],
        lines,
        stub=3,
        prose=(0, 3),
        breaks=range(len(_RULES), len(lines), len(_RULES)),
        notes=[
            f"A difference is averaged over datasets, and given with {paper.INTERVAL} It is within seed "
            "noise if that interval includes 0. A lead holds if it is beyond noise against every rival that "
            "was checked against its authors' code. A reconstruction decides nothing. "
            f"{listed(map(scope.method_title, paper.SELF_TUNING))} searches by itself, and counts as tuned.",
            f"Sensitivity fails if the best and worst settings on some dataset differ by more than "
            f"{TOLERATED_RANGE:g} point and by more than seed noise. That threshold is ours.",
        ],
        rules=_RULES,
    )
    return [claims]
