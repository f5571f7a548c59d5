"""The sections of a report, and what makes each."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmark._report import claims, sweeps
from benchmark._report.figures import noise, routing, views
from benchmark._report.model import Output, Section
from benchmark._report.scope import Scope
from benchmark._report.tables import beside_published, lead, overview, ranks, reproductions, setup


def _figure3(scope: Scope) -> list[Output]:
    datasets = scope.examples("figure3", scope.principal_rows)
    return [*noise.densities(scope), *noise.curves(scope), *reproductions.noise_response(scope, datasets)]


_SECTIONS: dict[str, tuple[str, Callable[[Scope], Sequence[Output]]]] = {
    "accuracy": ("Accuracy", partial(overview.main_table, metric="accuracy")),
    "u-ece": ("U-ECE", partial(overview.main_table, metric="u_ece")),
    "table1": ("Table 1: accuracy", partial(reproductions.methods_table, number=1, metric="accuracy")),
    "table2": ("Table 2: U-ECE", partial(reproductions.methods_table, number=2, metric="u_ece")),
    "table3": ("Table 3: view strength", reproductions.view_strength),
    "table4": ("Table 4: ablations", reproductions.ablations),
    "table5": ("Table 5: datasets", setup.dataset_statistics),
    "table6": ("Table 6: settings", setup.per_dataset_settings),
    "table7": ("Table 7: accuracy", partial(reproductions.methods_table, number=7, metric="accuracy")),
    "table8": ("Table 8: calibration", reproductions.calibration_summary),
    "figure1b": ("Figure 1b: branch depth", views.branch_depth),
    "figure1c": ("Figure 1c: single views", partial(views.view_calibration, item="figure1c")),
    "figure3": ("Figure 3: noise", _figure3),
    "figure4": ("Figure 4: sensitivity", partial(sweeps.sensitivity, number=4)),
    "figure5": ("Figure 5: sensitivity", partial(sweeps.sensitivity, number=5)),
    "figure6": ("Figure 6: single views", partial(views.view_calibration, item="figure6")),
    "claims": ("The paper's claims", claims.table),
    "lead": ("Is the lead real?", lead.tables),
    "published": ("Ours beside published", beside_published.tables),
    "oracle": ("Oracle selection", overview.oracle_gain),
    "statistics": ("Ranks and tests", ranks.outputs),
    "robustness": ("Corrupted test sets", overview.robustness),
    "routing": ("Routing", routing.charts),
    "metrics": ("Further metrics", overview.further_metrics),
    "sweeps": ("Sweeps", sweeps.every_sweep),
}


def sections(scope: Scope) -> list[Section]:
    """A section for each item that was asked for. It is empty if the results do not allow it."""
    return [Section(item, _SECTIONS[item][0], _SECTIONS[item][1](scope)) for item in scope.items]
