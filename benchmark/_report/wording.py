"""What conditions and scenarios do, in the words of captions."""

from benchmark._analysis.catalog import CLEAN
from benchmark._analysis.naming import family_and_level
from benchmark._plugins import registry
from benchmark._protocol.protocol import standard_conditions

NOISE = {f"noise-{level}": f"σ = {level}" for level in (0.1, 1, 10)}
STRENGTH = {f"strength-{bound}": f"ρ = {bound}" for bound in (2, 5)}

STRENGTH_TEST = (
    "Each view of the test set is multiplied by one factor, drawn log-uniformly from [1/ρ, ρ], after "
    "min-max scaling; a seed's 10 draws are averaged."
)
NOISE_TEST = "Gaussian noise of standard deviation σ is added to every test feature, after min-max scaling."
CONFLICT_TEST = (
    "In 40% of the test rows one view is replaced by that of another class, and in 10% some views get "
    "Gaussian noise of σ = 0.5."
)
MISSING_TEST = "In every test row one view, chosen at random, is replaced by the training rows' mean."


def is_standard(condition: str) -> bool:
    """Whether every run is evaluated under it, without being asked."""
    family, level = family_and_level(condition)
    return condition in (CLEAN, *standard_conditions(views=2)) or (family == "noisy-view" and bool(level))


def explained(kind: str, name: str, varying: bool = False) -> str:
    """A sentence on a condition or scenario, or if `varying` on its family. Empty without its plugin."""
    entries = registry.BY_KIND[kind]
    family, level = (name, None) if name in entries else family_and_level(name)
    entry = entries.get(family)
    if not (entry and entry.about):
        return ""
    level = entry.default if level is None else level
    about = entry.about.replace("LEVEL", "L" if varying else f"{level:g}").rstrip(".")
    about = about[0].lower() + about[1:] if about[1:2].islower() or about[1:2] == " " else about
    at = " at level L" * (varying and "LEVEL" in entry.about)
    return f"In the {kind} {family if varying else name}{at}, {about}."
