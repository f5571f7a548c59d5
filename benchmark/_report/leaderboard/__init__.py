"""The page that a report opens on: every row on the datasets that the reader chooses.

content     the means and marks of every cell, which the page holds as JSON
section     that, the markup, the style and the scripts, as one piece of HTML
*.js        `standings` averages and ranks; `table`, `plot` and `controls` draw
"""

from benchmark._report.leaderboard.section import Leaderboard, leaderboard

__all__ = ["Leaderboard", "leaderboard"]
