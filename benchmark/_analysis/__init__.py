"""Stored runs as labelled rows of scores.

loading     a folder, the filters and the shipped runs -> `results.Results`: all rows and cells
rows        what makes a row, and its label; `defaults` and `own_data` keep configs and files apart
cells       the runs of one row on one dataset; `versions` chooses them, and `marks` says what is unusual
runs        one run's metrics: `stored` computes them with `outcomes` and `measuring`; `shipped` has them
catalog     the metrics by name
packed      the compact format of the shipped runs; `packing` writes it, and `joining` sets it beside a user's
numbers     how values are averaged and printed; `statistics` tests their differences
export      long tables of metrics and of predictions; `summary` is the table that ends `bench run`
"""
