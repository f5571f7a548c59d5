"""The default report: its sections, and what makes each."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmark._errors import BenchError
from benchmark._paper import claims, gaps, planning, sensitivity
from benchmark._paper.coverage import PaperScope
from benchmark._paper.figures import routing, single_views, under_noise
from benchmark._paper.tables import beside_published, lead, reproductions, setup
from benchmark._report import ReportOptions, writer
from benchmark._report.document import Output, Section, Table
from benchmark._report.tables import damaged, overview, ranks


def _figure3(scope: PaperScope) -> list[Output]:
    datasets = scope.examples("figure3", scope.principal_rows)
    return [
        *under_noise.densities(scope),
        *under_noise.curves(scope),
        *reproductions.noise_response(scope, datasets),
    ]


_SECTIONS: dict[str, tuple[str, Callable[[PaperScope], Sequence[Output]]]] = {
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
    "figure1b": ("Figure 1b: branch depth", single_views.branch_depth),
    "figure1c": ("Figure 1c: single views", partial(single_views.view_calibration, item="figure1c")),
    "figure3": ("Figure 3: noise", _figure3),
    "figure4": ("Figure 4: sensitivity", partial(sensitivity.sensitivity, number=4)),
    "figure5": ("Figure 5: sensitivity", partial(sensitivity.sensitivity, number=5)),
    "figure6": ("Figure 6: single views", partial(single_views.view_calibration, item="figure6")),
    "claims": ("The paper's claims", claims.table),
    "lead": ("Is the lead real?", lead.tables),
    "published": ("Ours beside published", beside_published.tables),
    "oracle": ("Oracle selection", overview.oracle_gain),
    "statistics": ("Ranks and tests", ranks.outputs),
    "robustness": ("Corrupted test sets", overview.robustness),
    "conditions": ("Added conditions", damaged.added_conditions),
    "scenarios": ("Scenarios", damaged.scenarios),
    "routing": ("Routing", routing.charts),
    "metrics": ("Further metrics", overview.further_metrics),
    "sweeps": ("Sweeps", sensitivity.other_sweeps),
}


def sections(scope: PaperScope) -> list[Section]:
    """A section for each item that was asked for. It is empty if the results do not allow it."""
    return [Section(item, _SECTIONS[item][0], _SECTIONS[item][1](scope)) for item in scope.items]


def write_report(options: ReportOptions) -> str:
    loaded = writer.read_results(
        options, allow_empty=bool(options.items) and not planning.needs(options.items)
    )
    loaded.require_rule(options.selection)
    scope = PaperScope(loaded, options)
    found = sections(scope)
    remarks = gaps.remarks(scope, found)
    found = [section for section in found if section.outputs]
    if metric := scope.metric:
        printed = overview.main_table(scope, metric) or damaged.scenario_tables_of(scope, metric)
        if not printed:
            raise BenchError(f"none of these runs has the metric {metric}: choose another")
        for table in printed:
            found = _including(found, table)
    else:
        whole = scope.items == planning.item_names(["all"])
        chosen = [section for section in found if not whole or section.item in ("accuracy", "u-ece")]
        printed = [output for section in chosen for output in section.outputs if isinstance(output, Table)]
        printed += damaged.own_accuracies(scope) if whole else []
    writer.write_sections(scope, found, remarks)
    return writer.for_terminal(printed)


def _including(sections: list[Section], table: Table) -> list[Section]:
    """`table` takes the place of the one of its name, which may have fewer rows, or else comes first."""
    if not any(output.name == table.name for section in sections for output in section.outputs):
        return [Section(table.name, table.title, [table]), *sections]
    return [
        Section(s.item, s.title, [table if o.name == table.name else o for o in s.outputs]) for s in sections
    ]
