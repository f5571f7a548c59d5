"""Tables and figures from stored results. It names no method and no dataset.

Importing this package loads nothing heavier than NumPy.

scope       which rows and datasets a report covers
ledger      cells -> marked entries and a caption
tables/     and figures/: one module per subject, each giving `document.Table`s or `document.Chart`s
spec/       a user's own tables and figures; `leaderboard/` is the first page of the HTML report
render/     tables as text, CSV, LaTeX and HTML; `writer` puts it all on disk
"""

from benchmark._report.choices import ReportOptions

__all__ = ["ReportOptions"]
