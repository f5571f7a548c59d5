"""What the built-in conditions do to the test rows, in the words of captions."""

from benchmark._protocol import perturbations

NOISE = {f"noise-{level}": f"σ = {level}" for level in perturbations.NOISE_LEVELS}
STRENGTH = {f"strength-{bound}": f"ρ = {bound}" for bound in perturbations.STRENGTH_RANGES}

STRENGTH_TEST = (
    "Each view of the test set is multiplied by one factor, drawn log-uniformly from [1/ρ, ρ], after "
    f"min-max scaling; a seed's {perturbations.STRENGTH_DRAWS} draws are averaged."
)
NOISE_TEST = "Gaussian noise of standard deviation σ is added to every test feature, after min-max scaling."
CONFLICT_TEST = (
    f"In {perturbations.CONFLICT_FRACTION:.0%} of the test rows one view is replaced by that of "
    f"another class, and in {perturbations.CONFLICT_NOISE_FRACTION:.0%} some views get Gaussian noise "
    f"of σ = {perturbations.CONFLICT_NOISE_LEVEL}."
)
MISSING_TEST = "In every test row one view, chosen at random, is replaced by the training rows' mean."
