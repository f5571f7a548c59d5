"""`bench report`: the default sections, and after them the paper's, where they apply."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmark._analysis.loading import Loaded
from benchmark._paper import claims, gaps, paper, plain, planning, sensitivity
from benchmark._paper.coverage import PaperScope
from benchmark._paper.figures import routing, single_views
from benchmark._paper.tables import beside_published, lead, setup
from benchmark._report import ReportOptions, default, writer
from benchmark._report.authors import REPORT
from benchmark._report.document import Output, Section, Table
from benchmark._report.output_folder import WHOLE, OutputFolder
from benchmark._report.scope import Scope
from benchmark._report.tables.swept import every_sweep

_SECTIONS: dict[str, tuple[str, Callable[[PaperScope], Sequence[Output]]]] = {
    "routing": ("Routing", routing.charts),
    "table1": ("Table 1: accuracy", partial(plain.methods_table, item="table1")),
    "table2": ("Table 2: U-ECE", partial(plain.methods_table, item="table2")),
    "table3": ("Table 3: view strength", partial(plain.methods_table, item="table3")),
    "table4": ("Table 4: ablations", plain.ablations),
    "table5": ("Table 5: datasets", setup.dataset_statistics),
    "table6": ("Table 6: settings", setup.per_dataset_settings),
    "table7": ("Table 7: accuracy", partial(plain.methods_table, item="table7")),
    "table8": ("Table 8: calibration", setup.calibration_summary),
    "figure1b": ("Figure 1b: branch depth", single_views.branch_depth),
    "figure1c": ("Figure 1c: single views", partial(single_views.view_calibration, item="figure1c")),
    "figure3": ("Figure 3: noise", plain.under_noise),
    "figure4": ("Figure 4: sensitivity", partial(sensitivity.sensitivity, number=4)),
    "figure5": ("Figure 5: sensitivity", partial(sensitivity.sensitivity, number=5)),
    "figure6": ("Figure 6: single views", partial(single_views.view_calibration, item="figure6")),
    "claims": ("The paper's claims", claims.table),
    "lead": ("Is the lead real?", lead.tables),
    "published": ("Ours beside published", beside_published.tables),
}


def write_report(options: ReportOptions) -> str:
    """The items that the folder already holds are written again too, so that none is left out of date."""
    asked = planning.item_names(options.items) if options.items else [WHOLE]
    loaded = writer.read_results(options, allow_empty=WHOLE not in asked and not planning.needs(asked))
    loaded.require_rule(options.selection)
    folder = OutputFolder(options.folder, REPORT)
    held = [item for item in (WHOLE, *paper.ITEMS) if item in (*asked, *folder.items)]
    scope, of_paper = scopes(loaded, options, held)
    found = sections(scope, of_paper)
    wanted = [each for each in found if each.item in _spelt_out(loaded, asked)]
    if scope.metric:
        printed = default.chosen_tables(scope)
        for table in printed:
            found = default.including(found, table)
    elif asked in ([WHOLE], list(paper.ITEMS)):
        printed = default.headlines(scope, wanted)
    else:
        printed = [output for each in wanted for output in each.outputs if isinstance(output, Table)]
    writer.write_sections(
        folder, scope, [each for each in found if each.outputs], default.remarks(scope), held
    )
    lacking = gaps.remark(of_paper, wanted, is_whole=asked == [WHOLE])
    return "\n\n".join(filter(None, [writer.for_terminal(printed), lacking]))


def scopes(loaded: Loaded, options: ReportOptions, items: Sequence[str]) -> tuple[Scope, PaperScope]:
    """That of the default sections, and that of the paper's."""
    named = [item for item in items if item != WHOLE]
    return Scope(loaded, options, paper.LINEUP), PaperScope(loaded, options, _spelt_out(loaded, items), named)


def sections(scope: Scope, of_paper: PaperScope) -> list[Section]:
    """One for each item. It is empty if the results do not allow it."""
    makers = dict(default.SECTIONS)
    makers[default.SUITE] = "The multimodal suite", default.of_suite
    if scope.metric in (None, "accuracy") and {"figure4", "figure5"} <= {*of_paper.items}:
        makers["sweeps"] = "Sweeps", partial(every_sweep, shown=sensitivity.sensitivity_sweep(of_paper))
    found = [
        Section(item, title, make(scope)) for item, (title, make) in makers.items() if item in of_paper.items
    ]
    for item, (title, make_of_paper) in _SECTIONS.items():
        if item in of_paper.items:
            found.append(Section(item, title, make_of_paper(of_paper)))
    return found


def _spelt_out(loaded: Loaded, items: Sequence[str]) -> list[str]:
    """A whole report has the paper's items only if it has the paper's method."""
    if WHOLE not in items:
        return list(items)
    if paper.METHOD in loaded.results.methods:
        return list(paper.ITEMS)
    return [item for item in paper.ITEMS if item in (*items, *default.SECTIONS, default.SUITE, "routing")]
