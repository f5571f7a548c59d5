"""A spec's figures of one run's test rows: embeddings, and the opinions on chosen samples."""

from collections import defaultdict
from functools import partial

import numpy as np

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.cells import in_protocol_order
from benchmark._analysis.numbers import listed
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run
from benchmark._api.outcome import Outcome
from benchmark._errors import BenchError
from benchmark._report.document import Chart
from benchmark._report.figures import samples, style
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.sites import Site, heading, is_wide, runs_at, site_title, sites_of
from benchmark._report.spec.topic import Topic
from benchmark._report.wording import sentences

_MOST_POINTS = 2000
_PROBABILITY_FLOOR = 1e-12


def _shared_runs(topic: Topic, site: Site) -> list[dict[Row, Run]]:
    """For each seed and fold that all rows with predictions have, their runs. The first seed comes first."""
    by_replicate: dict[tuple[int, int], dict[Row, Run]] = defaultdict(dict)
    for row in topic.rows:
        for run in runs_at(topic, row, site):
            if not run.shipped:
                by_replicate[run.record.replicate][row] = run
    seeds = in_protocol_order({seed for seed, _ in by_replicate})
    ordered = [
        by_replicate[key] for key in sorted(by_replicate, key=lambda key: (seeds.index(key[0]), key[1]))
    ]
    rows = {row for runs in ordered for row in runs}
    shared = [runs for runs in ordered if len(runs) == len(rows)]
    if ordered and not shared:
        raise BenchError(f"its rows have no seed in common on {site.label}: run them with the same --seeds")
    return shared


def _replicate(run: Run) -> str:
    record = run.record
    return f"seed {record.seed}" + (f", fold {record.fold + 1}" if record.protocol.split == "kfold" else "")


def _parts(topic: Topic, run: Run | None, condition: str) -> list[Outcome]:
    """The first draw's known rows, and in an open set its unknown ones."""
    draws = run.outcomes(topic.ledger.rule, condition) if run else []
    return [part for part in (draws[0], draws[0].unknown) if part is not None] if draws else []


def embeddings(topic: Topic, spec: FigureSpec) -> Chart:
    panels, shown, classes, thinning = [], [], set(), ""
    kinds: dict[str, dict[str, None]] = defaultdict(dict)  # What is embedded -> the titles of its rows.
    sites = sites_of(topic)
    for site in sites:
        runs = next(iter(_shared_runs(topic, site)), {})
        for row in topic.rows:
            kind, cloud = _cloud(_parts(topic, runs.get(row), site.condition))
            if cloud:
                kinds[kind][topic.scope.title(row)] = None
                shown.append(_replicate(runs[row]))
                classes.add(tuple(runs[row].record.dataset.class_names))
                if len(cloud.labels) > _MOST_POINTS:
                    thinning = f"A panel shows at most {_MOST_POINTS} rows, drawn at random."
                    kept = np.random.default_rng(0).permutation(len(cloud.labels))[:_MOST_POINTS]
                    cloud = samples.Cloud(cloud.vectors[kept], cloud.labels[kept])
            title = style.Heading(topic.scope.title(row), row == topic.ours)
            panels.append((heading(topic, row, site) if sites[1:] else title, cloud))
    what = [f"{kind} ({', '.join(titles)})" if len(kinds) > 1 else kind for kind, titles in kinds.items()]
    where = "" if sites[1:] else f" on {site_title(topic, sites[0])}"
    about = sentences(
        spec.about or "",
        f"t-SNE of {listed(what)}{where}, by true class." if what else "",
        f"Test rows of {' or '.join(dict.fromkeys(shown))}." if shown else "",
        topic.ledger.aside(f"t-SNE is scikit-learn's, with a perplexity of at most {samples.PERPLEXITY}."),
        thinning,
    )
    names = classes.pop() if len(classes) == 1 else ()
    legend = names if len(names) <= samples.MOST_NAMED_CLASSES else ()
    draw = partial(
        samples.draw_embeddings, panels, len(topic.rows), legend, is_wide(topic, spec, len(panels))
    )
    return Chart(spec.name, "Embedding of the test rows", topic.ledger.caption(about, lead=""), draw)


def _cloud(parts: list[Outcome]) -> tuple[str, samples.Cloud | None]:
    """What there is to embed, in words, and the rows."""
    kind, vectors = "the fused features", [part.features for part in parts if part.features is not None]
    if not vectors:
        chances = [part.probabilities for part in parts if part.probabilities is not None]
        kind, vectors = "the log-probabilities", [np.log(x.clip(_PROBABILITY_FLOOR)) for x in chances]
    if not vectors or not all(np.isfinite(each).all() for each in vectors):
        return "", None
    return kind, samples.Cloud(np.concatenate(vectors), np.concatenate([part.labels for part in parts]))


def cases(topic: Topic, spec: FigureSpec) -> Chart:
    if len(topic.places) > 1:
        raise BenchError("its samples belong to one dataset, so name one dataset and one scenario")
    conditions, sites = topic.conditions, sites_of(topic)  # Clean comes first.
    replicates, *_ = (_shared_runs(topic, site) for site in sites)  # Each notes what it lacks.
    if not replicates:
        return Chart(spec.name, "Opinions", topic.ledger.caption(""), partial(style.placeholder, "not run"))
    drawn, shown = [], {}
    for sample in [*spec.samples] if spec.samples else (None,):
        runs, number = _tested(topic, replicates, sample)
        name = f"row {sample}" if isinstance(sample, int) else str(sample)
        for row, run in runs.items():
            under = [_of_row(topic, run, condition, number) for condition in conditions]
            if under[0] is None:
                topic.ledger.remark("No prediction for some samples.", row)
                continue
            if under[0].view_probabilities is None:
                topic.ledger.remark("The views give no opinions.", row)
            elif any(each is not None and each.view_probabilities is None for each in under):
                topic.ledger.remark("Without a kept model, the views are shown for clean rows alone.", row)
            data, label = run.record.dataset, int(under[0].labels[0])
            kind = "unknown class" if label in run.result.unknown_classes else "class"
            title = f"{topic.scope.title(row)}: {name}, {kind} {data.class_names[label]}"
            views = len(data.view_dims)
            opinions = [
                _opinions(topic, *pair, views, len(data.class_names))
                for pair in zip(conditions, under, strict=True)
            ]
            drawn.append(samples.Case(style.Heading(title, row == topic.ours), label, opinions))
            shown[name] = _replicate(run)
    seeds = (
        [f"{seed} ({name})" for name, seed in shown.items()]
        if len({*shown.values()}) > 1
        else {*shown.values()}
    )
    about = sentences(
        f"Class probabilities on {site_title(topic, sites[0])}." if spec.about is None else spec.about,
        "A wrong class is named where it beats the true one.",
        f"From {listed(seeds)}.",
    )
    draw = partial(
        samples.draw_cases, drawn, data.view_names, data.class_names, is_wide(topic, spec, len(sites))
    )
    return Chart(
        spec.name, "The views' opinions and the fused one", topic.ledger.caption(about, lead=""), draw
    )


def _tested(
    topic: Topic, replicates: list[dict[Row, Run]], sample: int | str | None
) -> tuple[dict[Row, Run], int]:
    """The first runs that have the sample among their test rows, and its row number."""
    examples: list[object] = []
    for runs in replicates:
        for part in _parts(topic, next(iter(runs.values())), CLEAN):
            assert part.rows is not None
            names = part.rows if isinstance(sample, int) or part.ids is None else part.ids
            examples += np.sort(names)[:3].tolist()
            if sample in (found := names.tolist()):
                return runs, int(part.rows[found.index(sample)])
    cause = "say which samples to show" if sample is None else f"no seed has {sample!r} among its test rows"
    raise BenchError(f"{cause}: give IDs in quotes, or row numbers from 0, as in samples = {examples[:3]}")


def _of_row(topic: Topic, run: Run, condition: str, number: int) -> Outcome | None:
    found = (part.take(np.asarray(part.rows) == number) for part in _parts(topic, run, condition))
    return next((outcome for outcome in found if len(outcome.labels)), None)


def _opinions(
    topic: Topic, condition: str, row: Outcome | None, views: int, classes: int
) -> samples.Opinions:
    title = topic.title(condition)
    chances, doubts = np.full((views + 1, classes), np.nan), np.full(views + 1, np.nan)
    if row is None:
        return samples.Opinions(f"{title} (no value)", chances, doubts, ())
    for target, fused, each in (
        (chances, row.probabilities, row.view_probabilities),
        (doubts, row.uncertainty, row.view_uncertainty),
    ):
        if fused is not None:
            target[-1] = fused[0]
        if each is not None:
            target[:-1] = each[:, 0]
    if condition != CLEAN and row.corrupted is not None and not row.corrupted[0]:
        title += " (untouched)"
    absent = () if row.present is None else np.flatnonzero(~row.present[0]).tolist()
    return samples.Opinions(title, chances, doubts, absent)
