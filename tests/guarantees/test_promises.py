"""The promises of a fitted classifier, against simulations and another library."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binom
from sklearn.datasets import load_digits

import benchmark
from benchmark import BenchError, MultiViewClassifier
from benchmark._pipeline import planning
from benchmark._protocol.reserving import fair_sample

SHARES = np.array([0.6, 0.33, 0.07])
CENTRES = np.array([[0, 0], [3, 0], [1, 2]]) * np.array([1.3, 1.0, 0.6])[:, None, None]  # [views, classes, 2]
PATTERNS = np.array([*itertools.product([True, False], repeat=3)][:-1])
REPEATS = 40


class Boastful(benchmark.Method):
    """The nearest mean, ten times too sure, and unaware of absent views."""

    def fit(self, rows):
        self.means = np.stack(
            [np.hstack(rows.views)[rows.labels == k].mean(0) for k in range(self.shape.classes)]
        )

    def predict(self, views):
        distances = np.square(np.hstack(views)[:, None] - self.means).sum(-1)
        return benchmark.Prediction(softmax(-200 * distances, 1))


def drawn(rng, rows):
    labels = rng.choice(3, rows, p=SHARES)
    return [centres[labels] + rng.normal(size=(rows, 2)) for centres in CENTRES], labels


def fitted(views, labels, present=None, groups=None, **options):
    benchmark.register("boastful")(Boastful)
    return MultiViewClassifier("boastful", **options).fit(views, labels, present, groups)


@pytest.fixture(autouse=True)
def _predict_in_this_process(monkeypatch):
    """A fork for each prediction would take most of the time."""
    plain = planning.plain
    monkeypatch.setattr(planning, "plain", lambda entry: dataclasses.replace(plain(entry), apart=False))


def simulated(**options):
    """Models, each with new rows in every pattern. Some training rows lack views too."""
    rng = np.random.default_rng(1)
    for _ in range(REPEATS):
        gaps = np.where(rng.random((3000, 1)) < 0.7, True, PATTERNS[rng.integers(7, size=3000)])
        model, (views, labels) = fitted(*drawn(rng, 3000), gaps, **options), drawn(rng, 7 * 1000)
        yield model, views, labels, PATTERNS.repeat(1000, 0)


def within_error(values, target):
    return np.abs(values.mean(0) - target) <= 3.5 * values.std(0) / np.sqrt(len(values)) + 0.003


def test_each_pattern_keeps_both_promises_where_one_threshold_fails():
    own, shared, rare, broken, shares, errors = [], [], [], np.zeros(7), [], []
    for model, views, labels, present in simulated(coverage=0.9, risk=0.1):
        rows, chances = np.arange(len(labels)), model.predict_proba(views, present)
        covered = model.predict_set(views, present)[rows, labels].reshape(7, -1)
        of_label, wrong = chances[rows, labels].reshape(7, -1), (chances.argmax(1) != labels).reshape(7, -1)
        own.append(covered.mean(1))
        rare.append(covered.ravel()[labels == 2].mean())
        shared.append((of_label >= of_label[0, covered[0]].min()).mean(1))  # That of complete rows.
        answered = model.accept(views, present).reshape(7, -1)
        broken += (wrong & answered).sum(1) > 0.1 * answered.sum(1)
        shares.append(answered.mean())
        errors.append(wrong.mean(1))
    assert within_error(np.array(own), 0.9).all()
    assert np.mean(shared, 0)[0] > 0.89 and np.mean(shared, 0).min() < 0.6
    assert np.mean(rare) < 0.85  # So `per_class` has work to do.
    assert (broken <= binom.ppf(0.995, REPEATS, 0.1)).all()
    assert np.mean(shares) > 0.5 and np.mean(errors, 0).max() > 0.2  # Neither all nor nothing would do.


def test_each_class_is_covered_in_each_pattern():
    found = []
    for model, views, labels, present in simulated(coverage=0.9, per_class=True):
        covered, by_pattern = model.predict_set(views, present), np.arange(len(labels)) // 1000
        found.append(
            [[covered[(by_pattern == p) & (labels == k), k].mean() for k in range(3)] for p in range(7)]
        )
    found = np.array(found)
    assert ((found.mean(0) >= 0.9) | within_error(found, 0.9)).all()
    assert found.mean(0).max() < 0.95


def test_a_row_of_a_new_group_is_covered():
    """A patient's rows are nearly alike, so a model that had seen one would seem sure of the rest."""
    rng, found = np.random.default_rng(2), []
    for _ in range(REPEATS):
        (views, labels), patients = drawn(rng, 200), np.arange(200).repeat(rng.integers(1, 6, 200))
        rows = [view[patients] + 0.01 * rng.normal(size=(len(patients), 2)) for view in views]
        model = MultiViewClassifier("kernel-ridge", coverage=0.8).fit(rows, labels[patients], groups=patients)
        views, labels = drawn(rng, 200)
        found.append(model.predict_set(views)[np.arange(200), labels].mean())
    assert within_error(np.array(found), 0.81)


@pytest.mark.parametrize(("rows", "coverage"), [(495, 0.9), (500, 0.8), (1003, 0.95)])
def test_on_complete_rows_the_sets_are_mapies(rows, coverage):
    from mapie.classification import SplitConformalClassifier  # Which `make test-oldest` lacks.

    X, y = load_digits(return_X_y=True)
    model = MultiViewClassifier("tmc", view_sizes=[32, 32], epochs=10, coverage=coverage, seed=7)
    model.fit(X[:rows], y[:rows])
    held = fair_sample(np.arange(rows), 0.2, 7)
    theirs = SplitConformalClassifier(model, confidence_level=coverage, conformity_score="lac")
    expected = theirs.conformalize(X[:rows][held], y[:rows][held]).predict_set(X[rows:])[1][..., 0]
    assert np.array_equal(model.predict_set(X[rows:]), expected)
    assert len(set(expected.sum(1))) > 2


def test_a_rows_set_does_not_depend_on_the_other_rows_or_patterns():
    rng = np.random.default_rng(3)
    views = [rng.normal(size=(400, 1)) + np.arange(400)[:, None] % 2 for _ in range(30)]
    present = rng.random((20, 30)) < 0.5
    first, second = (fitted(views, np.arange(400) % 2, coverage=0.9, risk=0.1) for _ in range(2))
    for ask in ("predict_set", "accept"):
        together = getattr(first, ask)([x[:20] for x in views], present)
        apart = [getattr(second, ask)([x[[i]] for x in views], present[[i]])[0] for i in range(19, -1, -1)]
        assert np.array_equal(together, apart[::-1])


def test_too_few_rows_promise_nothing_and_say_how_many_it_takes(caplog):
    rng = np.random.default_rng(4)
    model, (new, _) = fitted(*drawn(rng, 40), coverage=0.9, risk=0.05), drawn(rng, 50)
    assert model.predict_set(new).all() and not model.accept(new).any()
    assert "90% coverage takes 9 reserved rows, not 8, so each set holds every class" in caplog.text
    assert "takes 45 reserved rows, not 8, so nothing is answered" in caplog.text

    sets = fitted(*drawn(rng, 300), coverage=0.9, per_class=True).predict_set(new)
    assert sets.all(0).tolist() == [False, False, True]
    assert "sets hold 2 whatever the model says" in caplog.text

    fitted(*drawn(rng, 400), groups=np.arange(400) // 20, coverage=0.9).predict_set(new)
    assert "takes 9 reserved groups, not 4" in caplog.text


def test_rare_classes_are_in_the_promise(caplog):
    rng, shares, found = np.random.default_rng(7), 1 / np.arange(1, 81), []
    centres = rng.normal(size=(80, 6))

    def sample(rows):
        labels = rng.choice(80, rows, p=shares / shares.sum())
        return [centres[labels] + 0.6 * rng.normal(size=(rows, 6))], labels

    for _ in range(REPEATS):
        model, (views, labels) = fitted(*sample(400), coverage=0.8), sample(500)
        found.append((model.predict_set(views) & (labels[:, None] == model.classes_)).any(1).mean())
    assert np.mean(found) > 0.79

    labels = np.append(np.arange(40), np.full(60, 40))
    assert fitted([rng.normal(size=(100, 2))], labels, coverage=0.9).predict_set([np.zeros((1, 2))]).all()
    assert "Too many samples are of classes with a single row" in caplog.text


def test_rows_that_repeat_are_asked_about():
    rng = np.random.default_rng(8)

    def answers(rows):
        """Four in ten tick nothing, and those are the hardest."""
        ticks = (rng.random((rows, 20)) < 0.5) & (rng.random((rows, 1)) > 0.4)
        return [ticks], np.where(ticks.any(1), ticks[:, 0], rng.random(rows) < 0.4)

    (views, labels), (new, truth) = answers(4000), answers(4000)
    with pytest.raises(BenchError, match=r"of the 4000 rows of X repeat another.*groups=False"):
        fitted(views, labels, coverage=0.9)
    model = fitted(views, labels, groups=False, coverage=0.9)
    assert model.predict_set(new)[np.arange(4000), truth.astype(int)].mean() > 0.88


def test_a_pattern_that_no_reserved_row_has_gets_every_class(caplog):
    rng = np.random.default_rng(5)
    never_whole = np.arange(3) != np.arange(600)[:, None] % 3
    model = fitted(*drawn(rng, 600), never_whole, coverage=0.8, risk=0.2)
    new, present = drawn(rng, 40)[0], np.vstack([never_whole[:30], np.ones((10, 3), bool)])
    assert model.predict_set(new, present)[30:].all() and not model.accept(new, present)[30:].any()
    assert not model.predict_set(new, present)[:30].all()
    assert "rows that have view1, view2, view3, not 0, so for 10 of 40 samples" in caplog.text


def test_confidence_answers_where_a_misleading_uncertainty_cannot():
    @benchmark.register("perverse")
    class Perverse(Boastful):
        def predict(self, views):
            chances = softmax(np.log(super().predict(views).probabilities + 1e-37) / 20, 1)
            return benchmark.Prediction(chances, chances.max(1))

    rng, shares = np.random.default_rng(6), []
    (views, labels), (new, _) = drawn(rng, 5000), drawn(rng, 500)
    for ranking in ("uncertainty", "confidence"):
        model = MultiViewClassifier("perverse", risk=0.02, rank_by=ranking).fit(views, labels)
        shares.append(model.accept(new).mean())
    assert shares[0] == 0 and shares[1] > 0.5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"coverage": 90}, "such as 0.9, and not 90"),
        ({"coverage": 1.0}, "below 1"),
        ({"risk": float("nan")}, "such as 0.05"),
        ({"risk": "5%"}, "not '5%'"),
        ({"risk": 0.05, "per_class": True}, "need a coverage"),
        ({"rank_by": "confidence"}, "needs a risk"),
        ({"risk": 0.05, "rank_by": "confidense"}, "did you mean 'confidence'"),
    ],
)
def test_a_promise_that_makes_no_sense_is_refused(options, words):
    with pytest.raises(BenchError, match=words):
        fitted(*drawn(np.random.default_rng(0), 50), **options)


def test_what_was_not_promised_or_cannot_be_is_refused():
    views, labels = drawn(np.random.default_rng(0), 100)
    with pytest.raises(BenchError, match=r"fit it with risk=0\.05"):
        fitted(views, labels, coverage=0.9).accept(views)
    benchmark.register("peeks")(type("Peeks", (Boastful,), {"transductive": True}))
    with pytest.raises(BenchError, match="peeks is transductive"):
        MultiViewClassifier("peeks", coverage=0.9).fit(views, labels)

    @benchmark.register("centres")
    class Centres(Boastful):
        def predict(self, views):
            return benchmark.Prediction(softmax((x := np.hstack(views)[:, :3]) - x.mean(0), 1))

    with pytest.raises(ValueError, match="rows affect each other"):
        MultiViewClassifier("centres", coverage=0.9).fit(views, labels)
