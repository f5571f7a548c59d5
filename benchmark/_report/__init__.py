"""Tables and figures from stored results. Importing this package loads nothing heavier than NumPy.

paper       what the paper's tables and figures hold; `planning` turns that into runs to ask for
scope       which rows and datasets a report covers
sheet       cells -> marked entries and a caption
tables/     and figures/: one module per subject, each giving `model.Table`s or `model.Chart`s
contents    the sections of a report, in order
render/     tables as text, CSV, LaTeX and HTML; `writer` puts it all on disk
"""

from benchmark._analysis import published
from benchmark._report.options import ReportOptions
from benchmark._report.planning import Need, needs

__all__ = ["Need", "ReportOptions", "needs", "paper_methods", "write_report"]


def paper_methods() -> list[str]:
    """The methods that the paper compares, in its order."""
    return published.methods()


def write_report(options: ReportOptions) -> str:
    """Write the report's files, log what was written and what is missing, and return the terminal's text."""
    from benchmark._report import writer

    return writer.write_report(options)
