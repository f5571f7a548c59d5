"""The `bench` command. Its modules import heavy libraries only inside a command, to keep `--help` quick."""

import importlib
import io
import logging
import os
import sys

import click

from benchmark._errors import BenchError, unknown
from benchmark._version import VERSION

_COMMANDS = {
    "run": "run",
    "status": "status",
    "verify": "verify",
    "report": "report",
    "spec": "report",
    "export": "export",
    "curves": "curves",
    "reproduce": "run",
    "tune": "run",
    "plugins": "plugins",
    "methods": "plugins",
    "new": "plugins",
    "check": "plugins",
    "datasets": "datasets",
    "fit": "model",
    "predict": "model",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise unknown("command", cmd_name, _COMMANDS)
        return getattr(importlib.import_module(f"benchmark._cli.{_COMMANDS[cmd_name]}"), cmd_name)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
def cli() -> None:
    """Benchmark trusted multi-view classifiers."""


def _log_to_stderr() -> None:
    logger = logging.getLogger("benchmark")
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Exit codes: 0 done, 1 some run failed, 2 bad usage or input, 130 interrupted."""
    _log_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):  # As on stderr: cp1252, say, has no Greek letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return cli.main(arguments, prog_name="bench", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        click.echo(f"error: {error.format_message()}", err=True)
    except BrokenPipeError:  # As in `bench export | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (BenchError, OSError) as error:
        click.echo(f"error: {error}", err=True)
    except (click.Abort, KeyboardInterrupt):
        click.echo("interrupted", err=True)
        return 130
    return 2
