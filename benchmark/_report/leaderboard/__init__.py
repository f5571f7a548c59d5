"""The page that a report opens on: every row on the datasets that the reader chooses.

content        the means and marks of every cell, which the page holds as JSON
descriptions   what each method, metric and condition is
section        those, the markup, the style and the scripts, as one piece of HTML
*.js           `choice` reads the address, `standings` averages and ranks, and `sheet` lays out the table;
               `table`, `exports`, `details`, `plot` and `controls` show it
"""

from benchmark._report.leaderboard.section import Leaderboard, leaderboard

__all__ = ["Leaderboard", "leaderboard"]
