"""Writes a new plugin."""

import re
from pathlib import Path
from string import Template

from benchmark._errors import BenchError
from benchmark._plugins import built_in, registry


def write_plugin(name: str, folder: Path, kind: str = "method", modality: str | None = None) -> Path:
    lowered = name.lower()
    if not registry.NAME.fullmatch(lowered):
        raise BenchError(f"{name!r} cannot name a {kind}: use a letter, then letters, digits, - or _")
    if kind != "method":
        built_in.load(kind)
    taken = built_in.modules(kind) if kind == "method" else registry.BY_KIND[kind]
    if lowered in registry.RESERVED or built_in.plugin_name(lowered) in map(built_in.plugin_name, taken):
        raise BenchError(f"the name {lowered!r} is taken: choose another")
    source = Path(__file__).with_name("templates") / f"{modality or kind}.txt"
    template = Template(source.read_text(encoding="utf-8"))
    words = re.split("[-_]", lowered)
    cls = "".join(map(str.capitalize, words)).removesuffix("Method") + "Method"
    path = folder / f"{name}.py"
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(template.substitute(name=lowered, cls=cls, function="_".join([*words, kind])))
    except FileExistsError:
        raise BenchError(f"{path} exists already: choose another name") from None
    return path
