"""Tables and figures from stored results. It names no method and no dataset.

Importing this package loads nothing heavier than NumPy.

scope       which rows and datasets a report covers
spec/       from a spec to `document.Table`s and `document.Chart`s; figures/ draws the charts
ledger      scores -> marked entries and a caption; `filling` names the commands for what is missing
default     the default report: the spec default.toml, and the few items in tables/ that are code
render/     tables as text, CSV, LaTeX and HTML; `leaderboard/` is the first page of the HTML report
writer      all of a report's files; `output_folder` puts them on disk
"""

from benchmark._report.choices import ReportOptions

__all__ = ["ReportOptions"]
