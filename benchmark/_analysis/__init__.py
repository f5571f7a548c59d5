"""Stored runs as labelled rows of scores.

runs        one run's metrics, computed when first asked for
rows        what makes a row, and its label
cells       the runs of one row on one dataset
results     all rows and cells; `loading` builds it from a folder, filters and the shipped runs
packed      the compact format of the shipped runs
statistics  paired differences, ranks and tests
export      long tables of metrics and of predictions
"""
