"""Options that several commands share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from benchmark._errors import BenchError
from benchmark._protocol.promise import ASSURANCE, RANKINGS, Promise

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine(*options: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def names(text: str | None) -> list[str]:
    """The items of a comma-separated option."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


results_option = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The results folder.",
)

plugin_option = click.option(
    "--plugin",
    "plugins",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A Python file that registers methods. Repeatable.",
)

# These four are fields of DataOptions.
data_options = combine(
    click.option(
        "--data-dir",
        envvar="BENCH_DATA_DIR",
        show_envvar=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="A folder of dataset files. It may be read-only.",
    ),
    click.option("--offline", envvar="BENCH_OFFLINE", show_envvar=True, is_flag=True, help="Never download."),
    click.option("--impute", is_flag=True, help="Fill empty cells with the training rows' mean."),
    click.option("--drop-incomplete", is_flag=True, help="Leave out samples that lack a view."),
)

# These five are the fields of Promise.
promise_options = combine(
    click.option(
        "--coverage", type=float, metavar="SHARE", help="Give sets that hold the class this often, as in 0.9."
    ),
    click.option("--per-class", is_flag=True, help="Promise the coverage for each class."),
    click.option(
        "--risk", type=float, metavar="SHARE", help="Abstain, so that at most this share of answers is wrong."
    ),
    click.option(
        "--assurance",
        default=ASSURANCE,
        metavar="SHARE",
        show_default=True,
        help="The confidence with which --risk holds.",
    ),
    click.option(
        "--rank-by",
        type=click.Choice(RANKINGS, case_sensitive=False),
        default=RANKINGS[0],
        show_default=True,
        help="What orders the rows for --risk.",
    ),
)


def promise_in(options: Mapping[str, Any]) -> Promise:
    return Promise.of(**{f.name: options[f.name] for f in fields(Promise) if f.name in options})


device_option = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps."
)

epochs_option = click.option(
    "--epochs", type=click.IntRange(min=1), help="Train for this many epochs, not each method's own number."
)

set_option = click.option(
    "--set", "settings", multiple=True, metavar="METHOD.KEY=VALUE", help="Change a setting. Repeatable."
)


def assignments(flag: str, items: Sequence[str]) -> dict[str, str]:
    """The KEY=VALUE items of a repeatable option."""
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals and value):
            raise BenchError(f"{flag} {item} is not of the form METHOD.KEY=VALUE")
        if pairs.setdefault(key.lower(), value) != value:
            raise BenchError(f"{flag} gives {key} twice: give it once, or list the values with --sweep")
    return pairs
