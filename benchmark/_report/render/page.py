"""The whole report as one HTML page that needs no network and no other file."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from benchmark._report.document import Section, Table
from benchmark._report.leaderboard import Leaderboard
from benchmark._report.render.plain_text import places_note


def page(
    board: Leaderboard | None,
    sections: Sequence[Section],
    images: Mapping[str, tuple[bytes, float]],
    remarks: Sequence[str],
) -> str:
    """`images` gives each figure's PNG and its width in inches."""
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.tests["table"] = lambda output: isinstance(output, Table)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    encoded = {name: (base64.b64encode(png).decode(), inches) for name, (png, inches) in images.items()}
    return template.render(
        board=board, sections=sections, images=encoded, remarks=remarks, places_note=places_note
    )
