"""Opens a saved or kept model for use."""

import logging
from collections.abc import Sequence
from pathlib import Path

from benchmark._errors import BenchError
from benchmark._pipeline import saving
from benchmark._pipeline.model import TrainedModel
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
        entry = select_one(name, plugins, afresh=True)
    except BenchError as error:
        raise BenchError(
            f"{path} needs the method {name!r}, so give its file with --plugin ({error})"
        ) from None
    model = saving.load(file, entry, device)
    same = saving.predicts_as_saved(model, file)
    if same is False and "rows" not in file.groups:
        raise BenchError(
            f"{path} does not predict as it did when it was saved: restore the code of {name} and whatever "
            "that reads, or fit it again"
        )
    if same is False:
        log.warning("warning: fitted again, %s is not the model that was saved in %s", name, path)
    elif same is None and file.code not in ("", entry.identity.code):
        log.warning("warning: the code of %s has changed since %s was saved", name, path)
    return model
