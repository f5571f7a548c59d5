"""The TMUR paper, as a client of the reporter. Importing this package loads nothing heavier than NumPy.

paper       what its tables and figures hold, from the spec tmur.toml; `published` has its numbers
planning    from the names of its tables and figures to the runs that they take
coverage    which of the stored rows and datasets each of them shows; `gaps` names what is missing
plain       the items of that spec; tables/, figures/, `claims` and `sensitivity` are the items that are code
contents    `bench report`: the reporter's default sections, and then the paper's
shipping    the tables and figures in reports/, which the command in `reference` rewrites
"""

from benchmark._paper.planning import Need, needs
from benchmark._report import ReportOptions

__all__ = ["Need", "needs", "write_report"]


def write_report(options: ReportOptions) -> str:
    """Write the default report, log what was written and what is missing, and return the terminal's text."""
    from benchmark._paper import contents

    return contents.write_report(options)
