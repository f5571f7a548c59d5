"""`bench methods`, `bench new` and `bench check`."""

import dataclasses
import json
from pathlib import Path

import click

from benchmark._cli.options import assignments, names, plugin_option, set_option

_FIDELITY = {"official": "checked against official code", "paper": "built from the paper"}


@click.command()
@click.argument("which", default="all", metavar="[NAMES]")
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@plugin_option
def methods(which: str, as_json: bool, plugins: tuple[Path, ...]) -> None:
    """List the registered methods, or the settings of those named."""
    from tabulate import tabulate

    from benchmark._plugins.loading import select
    from benchmark._plugins.registry import GROUPS

    found = sorted(select(names(which), plugins)[0], key=lambda entry: GROUPS.index(entry.group))
    described = [
        {key: getattr(entry, key) for key in ("name", "title", "group", "fidelity", "citation")}
        | {"settings": dataclasses.asdict(entry.config()), "search_space": dict(entry.cls.search_space)}
        for entry in found
    ]
    if as_json:
        click.echo(json.dumps(described, indent=2, default=list))
        return
    rows = [(e.name, e.group, _FIDELITY.get(e.fidelity, e.fidelity), e.config().caveat()) for e in found]
    click.echo(tabulate(rows, ("name", "group", "fidelity", "note"), disable_numparse=True))
    for each in described if which.lower() not in ("all", "paper") else ():
        click.echo(f"\n{each['title']}. {each['citation']}".rstrip())
        click.echo("\n".join(f"  {each['name']}.{key}={value}" for key, value in each["settings"].items()))


@click.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a working method to NAME.py, as a starting point."""
    from benchmark._plugins.scaffold import write_plugin

    path = write_plugin(name, Path())
    click.echo(f"wrote {path}. Try:")
    click.echo(f"  bench check {name} --plugin {path}")
    click.echo(f"  bench run --plugin {path} --methods {name},tmc --datasets wdbc")


@click.command()
@click.argument("which", metavar="NAME")
@plugin_option
@set_option
@click.option("--device", default="cpu", show_default=True)
def check(which: str, plugins: tuple[Path, ...], settings: tuple[str, ...], device: str) -> int:
    """Check that a method keeps the interface's rules."""
    import torch

    from benchmark._check.checks import check_method
    from benchmark._check.subject import Subject
    from benchmark._engine import devices
    from benchmark._plugins.loading import select
    from benchmark._runner.settings import variants

    found, lost = select(names(which), plugins)
    place, failures = devices.first(device), len(lost)
    torch.set_num_threads(1)
    for variant in variants(found, assignments("--set", settings), {}, None, lost):
        click.echo(variant.entry.name)
        for verdict in check_method(Subject(variant.entry, place, variant.settings)):
            remark = f": {verdict.remark}" if verdict.remark else ""
            click.echo(f"  {'ok  ' if verdict.passed else 'FAIL'}  {verdict.name}{remark}")
            failures += not verdict.passed
    click.echo(f"{failures} failed" if failures else "all checks passed")
    return 1 if failures else 0
