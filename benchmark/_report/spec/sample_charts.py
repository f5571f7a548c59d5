"""A spec's figures of single test rows: reliability diagrams and densities."""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.rows import Row
from benchmark._api.outcome import Outcome
from benchmark._report.document import Chart
from benchmark._report.figures import distributions, style
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, heading, is_wide, legend_of, runs_at, site_title, sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.wording import sentences


def _outcomes(topic: Topic, row: Row, site: Site) -> list[Outcome]:
    """Those of every seed, fold and draw."""
    runs = runs_at(topic, row, site)
    return [outcome for run in runs for outcome in run.outcomes(topic.ledger.rule, site.condition)]


def reliability(topic: Topic, spec: FigureSpec) -> Chart:
    def scored(row: Row, site: Site) -> distributions.Scored | None:
        outcomes = _outcomes(topic, row, site)
        scores = [o.confidence if spec.score == "confidence" else _certainty(topic, row, o) for o in outcomes]
        correct = [outcome.predicted == outcome.labels for outcome in outcomes]
        return (np.concatenate(scores), np.concatenate(correct)) if outcomes else None

    panels = [(site_title(topic, s), [scored(row, s) for row in topic.rows]) for s in sites_of(topic)]
    bins = topic.scope.options.bins
    score = "Largest probability" if spec.score == "confidence" else "1 − uncertainty"
    binning = (
        f"A reliability diagram has {bins} equal-width bins, and leaves out those with fewer than "
        f"{distributions.FEWEST_IN_BIN} test rows."
    )
    about = sentences(topic.ledger.aside(binning), "The thin diagonal is perfect calibration.")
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
            heading(topic, owner or topic.rows[0], site, rows_apart and len(topic.rows) > 1),
            [drawn.get(c) for c in curves],
        )
        for (owner, site), drawn in panels.items()
    ]
    estimate = (
        "Densities are Gaussian kernel estimates. A panel of them that ends before 1 holds at least "
        f"{distributions.SHOWN:.0%} of each."
    )
    about = sentences("Each density is scaled to a peak of 1.", topic.ledger.aside(estimate))
    whose = (
        f"The method is {topic.scope.title(topic.rows[0])}." if rows_apart and len(topic.rows) == 1 else ""
    )
    caption = topic.ledger.caption(
        sentences(whose if spec.about is None else spec.about, about), "Pooled over"
    )
    looks = [style.series_style(i) for i in range(len(curves))]
    if not rows_apart:
        by_title = dict(zip(*legend_of(topic), strict=True))
        looks = [by_title[title] | {"marker": ""} for title in curves]
    draw = partial(distributions.draw_densities, lines, curves, looks, is_wide(topic, spec, len(lines)))
    return Chart(spec.name, "Uncertainty of the test rows", caption, draw)
