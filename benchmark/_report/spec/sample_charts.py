"""A spec's figures of single test rows: reliability diagrams and densities."""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.rows import Row
from benchmark._api.outcome import Outcome
from benchmark._report import filling
from benchmark._report.document import Chart
from benchmark._report.figures import distributions
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, is_wide, legend_of, site_title, sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.wording import sentences


def _outcomes(topic: Topic, row: Row, site: Site) -> list[Outcome]:
    """Those of every seed, fold and draw."""
    ledger = topic.ledger
    score = topic.standings.score(row, site.label, condition=site.condition)
    ledger.entry(score)  # For the caption.
    topic.note_gap(score, site.dataset, site.scenario)
    if score.cell.shipped:
        topic.gaps.append(filling.Gap(row, *site))
        ledger.remark("Shipped results hold no predictions to draw.", row)
    runs = [run for seed in score.seeds for run in score.cell.seeds[seed]]
    return [outcome for run in runs for outcome in run.outcomes(ledger.rule, site.condition)]


def reliability(topic: Topic, spec: FigureSpec) -> Chart:
    def scored(row: Row, site: Site) -> distributions.Scored | None:
        outcomes = _outcomes(topic, row, site)
        scores = [o.confidence if spec.score == "confidence" else _certainty(topic, row, o) for o in outcomes]
        correct = [outcome.predicted == outcome.labels for outcome in outcomes]
        return (np.concatenate(scores), np.concatenate(correct)) if outcomes else None

    panels = [(site_title(topic, s), [scored(row, s) for row in topic.rows]) for s in sites_of(topic)]
    bins = topic.scope.options.bins
    score = "Largest probability" if spec.score == "confidence" else "1 − uncertainty"
    about = (
        f"Test rows fall into {bins} equal-width bins. Bins with fewer than {distributions.FEWEST_IN_BIN} "
        "rows are left out. The thin diagonal is perfect calibration."
    )
    caption = topic.ledger.caption(sentences(spec.about or "", about), "Pooled over")
    wide = is_wide(topic, spec, len(panels))
    draw = partial(distributions.draw_reliability, panels, *legend_of(topic), score, bins, wide)
    return Chart(spec.name, "Reliability diagram", caption, draw)


def _certainty(topic: Topic, row: Row, outcome: Outcome) -> np.ndarray:
    if outcome.uncertainty is not None:
        return 1 - outcome.uncertainty
    topic.ledger.remark("Without an uncertainty, 1 − confidence stands in.", row)
    return outcome.confidence


def densities(topic: Topic, spec: FigureSpec) -> Chart:
    def samples(row: Row, site: Site) -> dict[str, np.ndarray | None]:
        """The uncertainties of the known rows, and in an open set those of the unknown ones too."""
        outcomes = _outcomes(topic, row, site)
        unknown_rows = [outcome.unknown for outcome in outcomes if outcome.unknown is not None]
        parts = {"known": outcomes, "unknown": unknown_rows} if unknown_rows else {"": outcomes}
        return {
            name: 1 - np.concatenate([_certainty(topic, row, each) for each in found]) if found else None
            for name, found in parts.items()
        }

    found = {(row, site): samples(row, site) for row in topic.rows for site in sites_of(topic)}
    by_condition, has_unknown = len(topic.conditions) > 1, any("unknown" in parts for parts in found.values())
    rows_apart = by_condition or has_unknown  # Then each row has its own panels.
    panels: dict[tuple[Row | None, Site], dict[str, np.ndarray | None]] = defaultdict(dict)
    for (row, site), parts in found.items():
        for part, values in parts.items():
            if rows_apart:
                curve = [topic.title(site.condition)] if by_condition else []
                if has_unknown:
                    curve.append(part or "known")
                place = site._replace(condition=CLEAN) if by_condition else site
                panels[row, place][", ".join(curve)] = values
            else:
                panels[None, site][topic.scope.title(row)] = values
    curves = list(dict.fromkeys(curve for drawn in panels.values() for curve in drawn))
    lines = [
        (
            (f"{topic.scope.title(owner)}, " if owner and len(topic.rows) > 1 else "")
            + site_title(topic, site),
            [drawn.get(c) for c in curves],
        )
        for (owner, site), drawn in panels.items()
    ]
    about = (
        "Each density is a Gaussian kernel estimate, scaled to a peak of 1. A panel that ends before 1 holds "
        f"at least {distributions.SHOWN:.0%} of each."
    )
    whose = (
        f"The method is {topic.scope.title(topic.rows[0])}." if rows_apart and len(topic.rows) == 1 else ""
    )
    caption = topic.ledger.caption(
        sentences(whose if spec.about is None else spec.about, about), "Pooled over"
    )
    draw = partial(distributions.draw_densities, lines, curves, is_wide(topic, spec, len(lines)))
    return Chart(spec.name, "Uncertainty of the test rows", caption, draw)
