"""What a user asks a model to guarantee. docs/guarantees.md says when it holds."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from benchmark._errors import BenchError, unknown
from benchmark._protocol.naming import family_and_level

ASSURANCE = 0.9
RANKINGS = ("uncertainty", "confidence")
_ONLY_HIDING = ("", "clean", "missing-view", "missing")  # Conditions and scenarios.


@dataclass(frozen=True)
class Promise:
    """It is false if nothing is promised."""

    coverage: float = 0.0  # The least chance that a row's set holds its class.
    per_class: bool = False
    risk: float = 0.0  # The most error among the rows that are answered...
    assurance: float = ASSURANCE  # ...and the least chance that the held-out rows give such a threshold.
    rank_by: str = RANKINGS[0]

    def __bool__(self) -> bool:
        return bool(self.coverage or self.risk)

    @classmethod
    def of(
        cls,
        coverage: float | None = None,
        per_class: bool = False,
        risk: float | None = None,
        assurance: float = ASSURANCE,
        rank_by: str = RANKINGS[0],
    ) -> "Promise":
        """The checked promise for a user's options."""
        if rank_by not in RANKINGS:
            raise unknown("score to rank by", str(rank_by), RANKINGS)
        if per_class and coverage is None:
            raise BenchError("per-class sets need a coverage too, such as 0.9")
        if risk is None and (assurance, rank_by) != (ASSURANCE, RANKINGS[0]):
            raise BenchError("an assurance, or a score to rank by, needs a risk too, such as 0.05")
        return cls(
            0.0 if coverage is None else _share("coverage", coverage, 0.9),
            bool(per_class),
            0.0 if risk is None else _share("risk", risk, 0.05),
            _share("assurance", assurance, ASSURANCE),
            rank_by,
        )

    @property
    def of_sets(self) -> str:
        return f"{_percent(self.coverage)} coverage{' of each class' if self.per_class else ''}"

    @property
    def of_answers(self) -> str:
        return (
            f"at most {_percent(self.risk)} error among answers, with {_percent(self.assurance)} confidence"
        )

    def sentence(self, grouped: bool) -> str:
        parts = [
            words for words, made in ((self.of_sets, self.coverage), (self.of_answers, self.risk)) if made
        ]
        whom = ", and one random row of a new group" if grouped else ""
        return f"Promised for each pattern of absent views{whom}: {'; '.join(parts)}."


def why_void(rule: str, *damage: str) -> str:
    """Why nothing is promised under a selection rule and these scenarios or conditions. "" if it is."""
    if rule == "oracle":
        return "test rows chose the oracle epoch, so nothing is promised"
    breaking = [name for name in damage if family_and_level(name)[0] not in _ONLY_HIDING]
    return f"the rows were spoilt by {breaking[0]}, so nothing is promised" if breaking else ""


def _share(name: str, value: Any, example: float) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise BenchError(f"{name} is a share above 0 and below 1, such as {example}, and not {value!r}")
    return float(str(value))  # As it was typed, even in float32.


def _percent(share: float) -> str:
    return f"{100 * share:.10g}%"
