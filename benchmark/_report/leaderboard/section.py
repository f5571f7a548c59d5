"""The leaderboard as one section of an HTML page, which needs no network and no other file."""

import base64
import hashlib
import json
import string
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from benchmark._report.leaderboard.content import content
from benchmark._report.render import latex
from benchmark._report.scope import Scope

_SCRIPTS = ("elements", "standings", "choice", "sheet", "table", "exports", "details", "plot", "controls")


@dataclass(frozen=True)
class Leaderboard:
    html: Markup
    script_hash: Markup  # For the page's Content-Security-Policy, which then lets no other script run.


def leaderboard(scope: Scope) -> Leaderboard | None:
    """None if there is no run to show."""
    scope = scope.on(scope.every_dataset)
    scenarios = "", *scope.results.scenarios
    usual = [row for name in scenarios for row in scope.rows_under(name, "all")]
    rows = scope.ordered(
        [*usual, *(row for name in scenarios for row in scope.rows_under(name, "all", True))]
    )
    if not rows:
        return None
    script = '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    shown = content(scope, rows, usual)
    shown["latex"] = _in_latex(script + json.dumps(shown, ensure_ascii=False))
    data = htmlsafe_json_dumps(shown, separators=(",", ":"))
    html = Markup(_read("section.html")).format(
        style=Markup(_read("style.css")), data=data, script=Markup(script)
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Leaderboard(html, Markup(f"'sha256-{digest}'"))


def _in_latex(text: str) -> dict[str, str]:
    """How LaTeX spells each character that the page may export, so that the script needs no such table."""
    characters = sorted({*text, *unicodedata.normalize("NFC", text), *string.punctuation})
    return {each: latex.escaped(each) for each in characters if latex.escaped(each) != each}


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
