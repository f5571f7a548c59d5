"""The TMUR paper, as a client of the reporter. Importing this package loads nothing heavier than NumPy.

paper       what its tables and figures hold; `published` has the numbers that it prints
planning    from the names of its tables and figures to the runs that they take
coverage    which of the stored rows and datasets each of them shows
tables/     and figures/, `claims` and `sensitivity`: one module per subject
contents    the default report: the paper's sections among the reporter's own
shipping    the tables and figures in reports/, which the command in `reference` rewrites
"""

from benchmark._paper import published
from benchmark._paper.planning import Need, needs
from benchmark._report import ReportOptions

__all__ = ["Need", "needs", "paper_methods", "write_report"]


def paper_methods() -> list[str]:
    """The methods that the paper compares, in its order."""
    return published.methods()


def write_report(options: ReportOptions) -> str:
    """Write the default report, log what was written and what is missing, and return the terminal's text."""
    from benchmark._paper import contents

    return contents.write_report(options)
