"""What the built-in conditions do to the test rows, in the words of captions."""

NOISE = {f"noise-{level}": f"σ = {level}" for level in (0.1, 1, 10)}
STRENGTH = {f"strength-{bound}": f"ρ = {bound}" for bound in (2, 5)}

STRENGTH_TEST = (
    "Each view of the test set is multiplied by one factor, drawn log-uniformly from [1/ρ, ρ], after "
    "min-max scaling; a seed's 10 draws are averaged."
)
NOISE_TEST = "Gaussian noise of standard deviation σ is added to every test feature, after min-max scaling."
CONFLICT_TEST = (
    "In 40% of the test rows one view is replaced by that of "
    "another class, and in 10% some views get Gaussian noise "
    "of σ = 0.5."
)
MISSING_TEST = "In every test row one view, chosen at random, is replaced by the training rows' mean."
