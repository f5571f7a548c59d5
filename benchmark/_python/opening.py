"""Opens a saved or kept model for use."""

import logging
from collections.abc import Sequence
from pathlib import Path

from benchmark._errors import BenchError
from benchmark._pipeline import saving
from benchmark._pipeline.model import TrainedModel
from benchmark._plugins import inputs
from benchmark._plugins.loading import select_one
from benchmark._store import model_file

log = logging.getLogger("benchmark")


def open_model(
    path: Path, plugins: Sequence[str | Path] = (), device: str = "cpu", rule: str = "last"
) -> TrainedModel:
    file = model_file.read(path)
    name = file.description.method
    if rule not in file.rules:
        raise BenchError(f"{path} has no model for the rule {rule}: choose from {', '.join(file.rules)}")
    try:
        entry = select_one(name, plugins)
    except BenchError as error:
        raise BenchError(
            f"{path} needs the method {name!r}, so give its file with --plugin ({error})"
        ) from None
    if file.code not in (entry.identity.code, entry.identity.former):
        log.warning("warning: the code of %s has changed since %s was saved", name, path)
    elif changed := inputs.changed(file.inputs, entry.folder):
        log.warning("warning: %s, which %s reads, has changed since %s was saved", changed, name, path)
    return saving.load(file, entry, device)
