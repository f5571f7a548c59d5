"""Train and evaluate. Every command that fits or scores a method comes through here.

parts         dataset -> split -> scenario -> hold-out
training      `train`: scale, fit and calibrate, by the plan that `planning` chooses
evaluation    `evaluate`: a model's predictions for raw rows
promising     their sets, and which of them are answered
recording     those under each condition, which `spoiling` applies, as a run's arrays
independence  whether test rows affect each other
saving        a model to a file, and back
trainer       the same plan and loop, for a network inside a method's own `fit`
"""
