"""`bench plugins`, `bench methods`, `bench new` and `bench check`."""

import dataclasses
import json
import logging
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchmark._cli.options import assignments, names, plugin_option, set_option
from benchmark._errors import BenchError

if TYPE_CHECKING:
    from benchmark._plugins.entries import PluginEntry

log = logging.getLogger("benchmark")

_FIDELITY = {"official": "checked against official code", "paper": "built from the paper"}
_KIND = click.Choice(("method", "condition", "scenario", "metric"), case_sensitive=False)
_TRY = {
    "method": "run --plugin {path} --methods {name},tmc --datasets wdbc",
    "condition": "run --plugin {path} --conditions {name}-0.5 --methods tmc --datasets {data}",
    "scenario": "run --plugin {path} --scenarios {name}-0.5 --methods tmc --datasets wdbc",
    "metric": "report --plugin {path} --metric {name}",
}

_json_option = click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")


@click.command()
@click.option("--kind", type=_KIND, help="Only this kind.")
@_json_option
@plugin_option
def plugins(kind: str | None, as_json: bool, plugins: tuple[Path, ...]) -> None:
    """List the registered methods, conditions, scenarios and metrics."""
    from tabulate import tabulate

    from benchmark._plugins import loading, registry

    kinds = [kind] if kind else loading.KINDS
    for broken in loading.load(plugins, kinds):
        log.warning("warning: %s", broken)
    rows = [_listing(entry) for each in kinds for _, entry in sorted(registry.BY_KIND[each].items())]
    click.echo(json.dumps(rows, indent=2) if as_json else tabulate(rows, "keys", disable_numparse=True))


def _listing(entry: "PluginEntry") -> dict[str, Any]:
    from benchmark._plugins.entries import DamageEntry, MethodEntry

    name, about = entry.name, getattr(entry, "title", "")
    if isinstance(entry, DamageEntry):
        name += "-LEVEL" if entry.default is None else "[-LEVEL]"
        about = entry.about
    elif isinstance(entry, MethodEntry):
        about = f"{about}, {_FIDELITY.get(entry.fidelity, entry.fidelity)}"
    origin = entry.file.name if entry.file and not entry.built_in else "built in"
    return {"kind": entry.kind, "name": name, "from": origin, "about": about}


@click.command()
@click.argument("which", default="all", metavar="[NAMES]")
@_json_option
@plugin_option
def methods(which: str, as_json: bool, plugins: tuple[Path, ...]) -> None:
    """List the registered methods, or the settings of those named."""
    from tabulate import tabulate

    from benchmark._plugins.loading import select
    from benchmark._plugins.registry import GROUPS

    found = sorted(select(names(which), plugins)[0], key=lambda entry: GROUPS.index(entry.group))
    described = [
        {key: getattr(entry, key) for key in ("name", "title", "group", "fidelity", "citation")}
        | {"settings": dataclasses.asdict(entry.config()), "search_space": entry.search_space}
        for entry in found
    ]
    if as_json:
        click.echo(json.dumps(described, indent=2, default=list))
        return
    rows = [(e.name, e.group, _FIDELITY.get(e.fidelity, e.fidelity), e.caveat(e.config())) for e in found]
    click.echo(tabulate(rows, ("name", "group", "fidelity", "note"), disable_numparse=True))
    for each in described if which.lower() not in ("all", "paper") else ():
        click.echo(f"\n{each['title']}. {each['citation']}".rstrip())
        click.echo("\n".join(f"  {each['name']}.{key}={value}" for key, value in each["settings"].items()))


@click.command()
@click.argument("name")
@click.option("--kind", type=_KIND, help="[default: method]")
@click.option(
    "--modality",
    type=click.Choice(("image", "audio", "text"), case_sensitive=False),
    help="Write a condition that damages such items before their encoder.",
)
def new(name: str, kind: str | None, modality: str | None) -> None:
    """Write a working method, condition, scenario or metric to NAME.py, as a starting point."""
    from benchmark._plugins.scaffold import write_plugin

    if modality and kind not in (None, "condition"):
        raise BenchError(f"only a condition has a modality: leave out --kind {kind}")
    kind = "condition" if modality else kind or "method"
    path = shlex.quote(str(write_plugin(name, Path(), kind, modality)))
    click.echo(f"wrote {path}. Try:")
    click.echo(f"  bench check {name} --plugin {path}")
    click.echo(
        f"  bench {_TRY[kind].format(name=name, path=path, data='YOUR_TABLE' if modality else 'wdbc')}"
    )


@click.command()
@click.argument("which", metavar="NAME")
@plugin_option
@set_option
@click.option("--device", default="cpu", show_default=True)
def check(which: str, plugins: tuple[Path, ...], settings: tuple[str, ...], device: str) -> int:
    """Check that a method, condition, scenario or metric keeps the interface's rules."""
    from benchmark._check.choosing import examinations
    from benchmark._runner.workers.pool import Workers

    with Workers(1) as workers:
        found, lost = examinations(names(which), plugins, assignments("--set", settings), device, workers)
        failures = len(lost)
        for name, verdicts in found:
            click.echo(name)
            for verdict in verdicts:
                remark = f": {verdict.remark}" if verdict.remark else ""
                click.echo(f"  {'ok  ' if verdict.passed else 'FAIL'}  {verdict.name}{remark}")
                failures += not verdict.passed
    click.echo(f"{failures} failed" if failures else "all checks passed")
    return 1 if failures else 0
