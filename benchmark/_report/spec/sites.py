"""What the figures of a spec share: where each panel's rows are tested, and how the rows look."""

from typing import Any, NamedTuple

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.rows import Row
from benchmark._analysis.runs import Run
from benchmark._protocol.naming import dataset_label
from benchmark._report import filling
from benchmark._report.figures import style
from benchmark._report.spec.schema import FigureSpec
from benchmark._report.spec.topic import MEAN, Topic


class Site(NamedTuple):
    """Where the rows of one panel are tested."""

    dataset: str  # Empty for the mean over datasets.
    scenario: str
    condition: str

    @property
    def label(self) -> str:
        return dataset_label(self.dataset, self.scenario)


def sites_of(topic: Topic) -> list[Site]:
    return [Site(d, s, condition) for d, s in topic.places for condition in topic.conditions]


def site_title(topic: Topic, site: Site) -> str:
    dataset = topic.scope.dataset_title(site.dataset) if site.dataset else topic.title(MEAN, "Mean")
    damages = [name for name in (site.scenario, site.condition) if name not in ("", CLEAN)]
    if site.scenario and site.label in topic.titles:
        dataset, damages = topic.titles[site.label], damages[1:]
    return ", ".join([dataset, *map(topic.title, damages)])


def heading(topic: Topic, row: Row, site: Site, names_row: bool = True) -> style.Heading:
    """For a panel that one row has to itself."""
    if not names_row:
        return style.Heading(site_title(topic, site))
    return style.Heading(f"{topic.scope.title(row)}, {site_title(topic, site)}", row == topic.ours)


def runs_at(topic: Topic, row: Row, site: Site) -> list[Run]:
    """Those of every seed and fold."""
    score = topic.standings.score(row, site.label, condition=site.condition)
    topic.ledger.entry(score)  # For the caption.
    topic.note_gap(score, site.dataset, site.scenario)
    if score.cell.shipped:
        topic.gaps.append(filling.Gap(row, *site))
        topic.ledger.remark("Shipped results hold no predictions or curves to draw.", row)
    return [run for seed in score.seeds for run in score.cell.seeds[seed]]


def is_wide(topic: Topic, spec: FigureSpec, panels: int) -> bool:
    """A manuscript's figure keeps to one column unless it is told otherwise."""
    return panels > 2 and not topic.scope.for_paper if spec.wide is None else spec.wide


def legend_of(topic: Topic) -> tuple[list[str], list[dict[str, Any]]]:
    drawn = topic.scope.drawn if topic.scope.for_paper else {}
    looks = [
        style.OURS if row == topic.ours else style.line_style(drawn.setdefault(row, len(drawn)))
        for row in topic.rows
    ]
    return [topic.scope.title(row) for row in topic.rows], looks
