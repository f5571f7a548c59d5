"""Stored runs as labelled rows of scores.

loading      a folder, the filters and the shipped runs -> `results.Results`: all rows and cells
rows         what makes a row, and its label; `defaults` and `own_data` keep configs and files apart
cells        the runs of one row on one dataset; `versions` chooses them, and `marks` says what is unusual
runs         one run's metrics: `stored` computes them with `outcomes` and `measuring`; `packed` ships them
catalog      the metrics by name
standings    the long frame behind every table, and which rows compete; `tuned_rows` shows a method once
differences  whether two scores differ, by the tests in `statistics`
export       long tables of metrics and of predictions; `summary` is the table that ends `bench run`
"""
