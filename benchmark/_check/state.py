"""The checks of where a method keeps its state. A run undoes these mistakes, at a cost in speed."""

from benchmark._api.prediction import BadOutput
from benchmark._check.subject import Subject, test_views
from benchmark._engine.selection import predict_arrays
from benchmark._engine.state.isolation import Apart, attend_to
from benchmark._engine.state.snapshot import Snapshot
from benchmark._pipeline.model import method_inputs


def nothing_shared(subject: Subject) -> None:
    with subject.entry.running(), Apart(subject.entry.cls) as apart:
        subject.fit(subject.dataset())
        name = apart.shared.changed()
    if name:
        raise BadOutput(f"training changes {name}, which all seeds share: make it in __init__, on self")


def no_side_effects(subject: Subject) -> str | None:
    data = subject.dataset()
    trained = subject.fit(data)
    fitted = trained.fitted["last"]
    views, present = method_inputs(test_views(data), trained.scalers, "float32", subject.entry.cls.uses_mask)
    with subject.entry.running():
        attend_to(fitted.model)
        before = Snapshot({"": fitted.model}, subject.entry.module)
        predict_arrays(fitted.model, views, present)
        name = before.changed()
        before.restore()
    if name and fitted.history.epochs:
        raise BadOutput(
            f"predicting changes {name}, and test rows are predicted between epochs: keep nothing of them, "
            "and put back any mode that you switch"
        )
    return name and f"it changes {name}, which is harmless after training"
