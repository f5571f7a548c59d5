import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from data.builders import AUDIO, IMAGE, WORDS, Y, assert_is_sample, frame

from benchmark._data import from_arrays
from benchmark._errors import BenchError


@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, scipy.sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize(
    "labels", [Y, list(WORDS), pd.Series(WORDS, dtype="category"), pd.Series(Y), np.eye(3)[Y]]
)
def test_containers_give_the_same_dataset(wrap, labels):
    assert_is_sample(from_arrays([wrap(AUDIO), wrap(IMAGE)], labels))


def test_names_are_kept_but_never_a_built_in_one():
    dataset = from_arrays({"sound": frame(AUDIO, "a"), "picture": IMAGE}, Y, name="CUB")
    assert dataset.view_names == ("sound", "picture")
    assert dataset.feature_names == (("a_1", "a_2", "a_3"), None)
    assert dataset.name == "CUB (own)"


def test_classes_are_in_the_order_of_numpy_unique():
    labels = np.array(["2", "NA", "10"])[Y]
    dataset = from_arrays([AUDIO], labels)
    assert dataset.class_names == ("10", "2", "NA")
    np.testing.assert_array_equal(np.unique(labels)[dataset.labels], labels)


@pytest.mark.parametrize(
    ("views", "labels", "message"),
    [
        (AUDIO, Y, "not one matrix"),
        ([], Y, "empty"),
        (None, Y, "must be a list"),
        ([AUDIO, IMAGE.T], Y, "view2 has 5 rows but labels has 12"),
        ([np.where(AUDIO > 1.3, np.nan, AUDIO)], Y, "view1, row 3, column 1 is empty or NaN"),
        ([frame(AUDIO, "a").assign(sex="f")], Y, r"column 4 \(sex\): 'f' is not a number"),
        ([[[1, 2], [3]]], Y, "not a matrix"),
        ([AUDIO], [None, *WORDS[1:]], "row 1: the label is missing"),
        ([AUDIO], AUDIO[:, 0], "not a whole number"),
        ([AUDIO], [9, *Y[1:]], "only 1 sample"),
        ([pd.DataFrame(AUDIO), pd.DataFrame(IMAGE)[::-1]], Y, "different orders"),
    ],
)
def test_bad_input_is_refused(views, labels, message):
    with pytest.raises(BenchError, match=message):
        from_arrays(views, labels)
