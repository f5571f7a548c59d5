"""Train and evaluate. Every command that fits or scores a method comes through here.

parts        dataset -> split -> scenario -> hold-out
training     `train`: scale, fit and calibrate, by the plan that `plan` chooses
evaluation   `evaluate`: a model's predictions for raw rows
scoring      those under each condition, which `spoiling` applies, as a run's arrays
saving       a model to a file, and back
trainer      the same plan and loop, for a network inside a method's own `fit`
"""
