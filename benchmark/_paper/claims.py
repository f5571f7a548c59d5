"""The paper's claims, each tested on the stored results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from math import comb

from benchmark._analysis.catalog import CLEAN, metric_named
from benchmark._analysis.marks import NO_OP, marks
from benchmark._analysis.numbers import mean, printed
from benchmark._analysis.rows import Row
from benchmark._analysis.statistics import ALPHA, Difference, PerSeed, paired_difference
from benchmark._paper import paper, planning
from benchmark._paper.coverage import PaperScope
from benchmark._paper.sensitivity import sensitivity_sweep
from benchmark._paper.tables.reproductions import ablation_rows
from benchmark._report.document import Entry, Table
from benchmark._report.ledger import Ledger, counted, listed
from benchmark._report.wording import NOISE, STRENGTH

HOLDS, FAILS, WITHIN_NOISE, LACKS_DATA = "holds", "fails", "within seed noise", "lacks data"
TOLERATED_RANGE = 1.0  # In points of accuracy. The paper has no number for "little sensitivity".
_VERDICTS = {1: HOLDS, 0: WITHIN_NOISE, -1: FAILS}
_RULES = ("last", "oracle")
_PARTIAL = "From part of the paper's methods or datasets."


@dataclass(frozen=True)
class Finding:
    verdict: str
    evidence: str
    is_partial: bool = False


@dataclass
class _Witness:
    """Reads per-seed values under one rule, and keeps the marks of the cells that it has read."""

    scope: PaperScope
    ledger: Ledger
    rule: str
    marks: list[str] = field(default_factory=list)

    def values(self, row: Row, dataset: str, metric: str = "accuracy", condition: str = CLEAN) -> PerSeed:
        cell = self.scope.cell(row, dataset)
        values = cell.values(self.rule, metric, condition) if cell.comparable(condition) else {}
        if values:
            found = marks(row, self.ledger.cell(row, dataset), self.rule, metric, condition)
            self.marks += [mark.sentence for mark in found if mark.sentence != NO_OP]
        return values


Measure = Callable[[_Witness, Row, str], PerSeed]


def _lacking(items: str) -> Finding:
    return Finding(LACKS_DATA, f"Needs two or more seeds of: bench reproduce {items}")


def _clean(metric: str) -> Measure:
    return lambda witness, row, dataset: witness.values(row, dataset, metric)


def _mean_accuracy(conditions: Collection[str]) -> Measure:
    def measure(witness: _Witness, row: Row, dataset: str) -> PerSeed:
        found = [witness.values(row, dataset, "accuracy", condition) for condition in conditions]
        return {seed: mean([v[seed] for v in found]) for seed in found[0] if all(seed in v for v in found)}

    return measure


_rescaled = _mean_accuracy(STRENGTH)


def _rescaling_loss(witness: _Witness, row: Row, dataset: str) -> PerSeed:
    clean = witness.values(row, dataset)
    return {seed: clean[seed] - value for seed, value in _rescaled(witness, row, dataset).items()}


def _leads(
    witness: _Witness, items: Sequence[str], measure: Measure, better: int, tuned: bool = False
) -> Finding:
    """Whether the paper's method beats every rival of `items`, on average over their shared datasets.

    Only rivals that were checked against their authors' code decide. All are `tuned` alike, or none is.
    """
    scope = witness.scope
    methods = [method for method in paper.ITEMS[items[0]].methods if method != paper.METHOD]
    lacking = _lacking(" ".join(items))
    if tuned:
        lacking = Finding(LACKS_DATA, f"Needs bench tune, with equal trials, of {paper.METHOD} and a rival.")
    if (ours := scope.plain(paper.METHOD, tuned=tuned)) is None:
        return lacking
    in_paper = [dataset for item in items for dataset in paper.ITEMS[item].datasets]
    datasets = scope.present([ours], in_paper) or scope.present([ours], scope.datasets)
    mine = {dataset: measure(witness, ours, dataset) for dataset in datasets}
    rows = [row for method in methods if (row := scope.plain(method, datasets, tuned))]
    rivals = {
        row: {dataset: measure(witness, row, dataset) for dataset in datasets}
        for row in rows
        if row.protocol.trials == ours.protocol.trials
    }
    differences = {
        row: found
        for row, theirs in rivals.items()
        if (found := paired_difference((mine[d], theirs[d]) for d in datasets))
    }
    judges = [row for row in differences if scope.results.methods[row.method].fidelity == "official"]
    if not judges:
        return lacking

    def against(rows: Sequence[Row], kind: str) -> tuple[Difference, str]:
        closest = min(rows, key=lambda r: (better * differences[r].sign, better * differences[r].mean))
        found = differences[closest]
        return found, (
            f"{found.shown()} points over {counted(found.datasets, 'dataset')} from "
            f"{scope.title(closest)}, the {f'hardest of {counted(len(rows), kind)}' if rows[1:] else kind}."
        )

    contested = {d: [rivals[row][d] for row in judges if rivals[row][d]] for d in datasets if mine[d]}
    fullest = max(map(len, contested.values()))  # A win over fewer rivals is not the same win.
    wins = [
        all(better * (_printed(mine[d]) - _printed(theirs)) >= 0 for theirs in others)
        for d, others in contested.items()
        if len(others) == fullest
    ]
    found, words = against(judges, "checked rival")
    evidence = f"Differs by {words} Best or tied on {sum(wins)} of {len(wins)}."
    if others := [row for row in differences if row not in judges]:
        evidence += f" Not judged: {against(others, 'reconstruction')[1]}"
    is_partial = len(differences) < len(methods) or any(
        d.datasets < len(in_paper) for d in differences.values()
    )
    return Finding(_VERDICTS[better * found.sign], evidence, is_partial or not {*in_paper} <= {*datasets})


def _printed(values: PerSeed) -> float:
    return float(printed(mean(values.values()), metric_named("accuracy").digits))


def _uncertainty_rises(witness: _Witness) -> Finding:
    scope = witness.scope
    row = scope.plain(paper.METHOD)
    if row is None:
        return _lacking("figure3")
    signs = {}
    for dataset in scope.datasets:
        levels = [witness.values(row, dataset, "mean_uncertainty", condition) for condition in NOISE]
        steps = [paired_difference([(higher, lower)]) for lower, higher in pairwise(levels)]
        if all(steps):
            signs[scope.dataset_title(dataset)] = min(step.sign for step in steps if step)
    if not signs:
        return _lacking("figure3")
    evidence = (
        f"It rises at every step on {list(signs.values()).count(1)} of {counted(len(signs), 'dataset')}."
    )
    for sign, words in ((-1, "It falls at some step on"), (0, "A step is within seed noise on")):
        if titles := [title for title, found in signs.items() if found == sign]:
            evidence += f" {words} {listed(titles)}."
    return Finding(
        _VERDICTS[min(signs.values())], evidence, len(signs) < len(paper.ITEMS["figure3"].datasets)
    )


def _helps(witness: _Witness, index: int, conditions: Collection[str] = (CLEAN,)) -> Finding:
    scope, rows = witness.scope, ablation_rows(witness.scope)
    if not rows:
        return _lacking("table4")
    ablated, full = rows[index], rows[-1]
    in_paper = paper.ITEMS["table4"].datasets
    datasets = scope.present([ablated], in_paper) or scope.present([ablated], scope.datasets)
    changed = [d for d in datasets if NO_OP not in Ledger(scope).marks(ablated, d)]
    measure = partial(_mean_accuracy(conditions), witness)
    found = paired_difference((measure(full, d), measure(ablated, d)) for d in changed)
    if found is None:
        return _lacking("table4")
    evidence = f"It adds {found.shown()} points of accuracy over {counted(found.datasets, 'dataset')}."
    return Finding(_VERDICTS[found.sign], evidence, not {*in_paper} <= {*datasets})


def _is_insensitive(witness: _Witness) -> Finding:
    scope, sweep = witness.scope, sensitivity_sweep(witness.scope)
    if sweep is None:
        return _lacking("figure4")
    ranges: dict[str, Difference] = {}
    for dataset in scope.swept_datasets(sweep):
        points = [values for row in sweep.rows if len(values := witness.values(row, dataset)) > 1]
        points.sort(key=lambda values: mean(values.values()))
        # The extremes were picked from among all pairs, so the interval is widened as by Bonferroni.
        if len(points) > 1 and (
            found := paired_difference([(points[-1], points[0])], ALPHA / comb(len(points), 2))
        ):
            ranges[dataset] = found
    if not ranges:
        return _lacking("figure4")
    wide = [found for found in ranges.values() if found.mean > TOLERATED_RANGE + 1e-9]
    verdict = FAILS if any(found.sign for found in wide) else WITHIN_NOISE if wide else HOLDS
    widest = max(ranges, key=lambda dataset: ranges[dataset].mean)
    evidence = (
        f"Over {len(sweep.rows)} settings, accuracy spans at most {TOLERATED_RANGE:g} point on "
        f"{len(ranges) - len(wide)} of {counted(len(ranges), 'dataset')}. The widest span is "
        f"{printed(ranges[widest].mean)}, on {scope.dataset_title(widest)}."
    )
    return Finding(verdict, evidence, not {*paper.ITEMS["figure4"].datasets} <= {*ranges})


_best_accuracy = partial(_leads, items=("table1", "table7"), measure=_clean("accuracy"), better=1)
_lowest_u_ece = partial(_leads, items=("table2",), measure=_clean("u_ece"), better=-1)
_router_helps = partial(_helps, index=paper.ABLATIONS.index(paper.UNIFORM))
_DAMAGE = {
    "in conflict": ["conflict"],
    "with rescaled views": STRENGTH,
    "with a view missing": ["missing-view"],
}

_CLAIMS: dict[str, Callable[[_Witness], Finding]] = {
    "Best accuracy": _best_accuracy,
    "Best accuracy when all are tuned": partial(_best_accuracy, tuned=True),
    "Lowest U-ECE": _lowest_u_ece,
    "Lowest U-ECE when all are tuned": partial(_lowest_u_ece, tuned=True),
    "Best accuracy with rescaled views": partial(_leads, items=("table3",), measure=_rescaled, better=1),
    "Loses least to rescaled views": partial(_leads, items=("table3",), measure=_rescaling_loss, better=-1),
    "Uncertainty rises with noise": _uncertainty_rises,
    **{f"{variant.part} helps": partial(_helps, index=i) for i, variant in enumerate(paper.ABLATIONS)},
    **{f"The router helps {words}": partial(_router_helps, conditions=c) for words, c in _DAMAGE.items()},
    f"Little sensitivity to {listed(paper.SYMBOLS.values())}": _is_insensitive,
}


def table(scope: PaperScope) -> list[Table]:
    if paper.METHOD not in scope.results.methods and scope.items == planning.item_names(["all"]):
        return []
    ledger, lines = Ledger(scope), []
    for claim, test in _CLAIMS.items():
        for rule in _RULES:
            witness = _Witness(scope, ledger, rule)
            finding = test(witness)
            notes = [] if finding.verdict == LACKS_DATA else [_PARTIAL] * finding.is_partial + witness.marks
            verdict = Entry(finding.verdict).marked(*notes)
            lines.append([Entry(claim * (rule == _RULES[0])), Entry(rule), verdict, Entry(finding.evidence)])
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
            "A difference is paired by seed, averaged over datasets and given with its 95% t-interval. It is "
            "within seed noise if that interval includes 0. A lead holds if it is beyond noise against "
            "every rival that was checked against its authors' code. A reconstruction decides nothing.",
            f"Sensitivity fails if the best and worst settings on some dataset differ by more than "
            f"{TOLERATED_RANGE:g} point and by more than seed noise. That threshold is ours.",
        ],
        rules=_RULES,
    )
    return [claims]
