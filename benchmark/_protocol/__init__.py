"""The rules that are the same for every method: seeds, splits, scaling and calibration."""
