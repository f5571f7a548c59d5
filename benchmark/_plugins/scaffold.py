"""Writes a new plugin."""

import re
from pathlib import Path
from string import Template

from benchmark._errors import BenchError
from benchmark._plugins import built_in
from benchmark._plugins.registry import NAME, RESERVED


def write_plugin(name: str, folder: Path) -> Path:
    method = name.lower()
    if not NAME.fullmatch(method):
        raise BenchError(f"{name!r} cannot name a method: use a letter, then letters, digits, - or _")
    if method in RESERVED or method.replace("_", "-") in built_in.modules("method"):
        raise BenchError(f"the name {method!r} is taken: choose another")
    template = Template(Path(__file__).with_name("template.py.txt").read_text(encoding="utf-8"))
    cls = "".join(part.capitalize() for part in re.split("[-_]", method))
    path = folder / f"{name}.py"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(
                template.substitute(name=method, cls=cls if cls.endswith("Method") else f"{cls}Method")
            )
    except FileExistsError:
        raise BenchError(f"{path} exists already: choose another name") from None
    return path
