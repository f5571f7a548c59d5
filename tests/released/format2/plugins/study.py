"""A condition, a scenario, and a method that reads a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import benchmark as bench


@bench.condition("fade", at_least=0, at_most=1)
def fade(test, train, level, rng):
    """The first view fades by a share LEVEL."""
    return replace(test, views=(test.views[0] * (1 - level), *test.views[1:]))


@bench.scenario("few", above=0, at_most=1)
def few(train, test, level, rng):
    """Only a share LEVEL of the training rows are kept."""
    return train.take(rng.random(len(train.labels)) < level), test


@bench.register("reader")
class Reader(bench.Method):
    def fit(self, rows):
        strength = float(Path(__file__).with_name("strength.txt").read_text())
        self.model = LogisticRegression(C=strength).fit(np.hstack(rows.views), rows.labels)

    def predict(self, views):
        return bench.Prediction(self.model.predict_proba(np.hstack(views)))
