"""The rules that are the same for every method: splits, scaling, perturbations and calibration."""
