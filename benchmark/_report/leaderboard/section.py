"""The leaderboard as one section of an HTML page, which needs no network and no other file."""

import base64
import hashlib
from dataclasses import dataclass
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from benchmark._report.leaderboard.content import content
from benchmark._report.scope import Scope

_SCRIPTS = ("elements.js", "standings.js", "table.js", "plot.js", "controls.js")


@dataclass(frozen=True)
class Leaderboard:
    html: Markup
    script_hash: Markup  # For the page's Content-Security-Policy, which then lets no other script run.


def leaderboard(scope: Scope) -> Leaderboard | None:
    """None if there is no run to show."""
    rows = scope.ordered(
        row for name in ("", *scope.results.scenarios) for row in scope.rows_under(name, "all")
    )
    if not rows:
        return None
    script = '"use strict";\n' + "\n".join(map(_read, _SCRIPTS))
    data = htmlsafe_json_dumps(content(scope, rows), separators=(",", ":"))
    html = Markup(_read("section.html")).format(
        style=Markup(_read("style.css")), data=data, script=Markup(script)
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Leaderboard(html, Markup(f"'sha256-{digest}'"))


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
