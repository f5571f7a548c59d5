"""What a card may say, and what is told of one that is faulty."""

from dataclasses import replace

import pytest
from data.builders import assert_refused, read_with, table, write, write_card

from benchmark import _paths
from benchmark._data import cards
from benchmark._data.cards import Citation, read_card
from benchmark._data.layout import Layout, TextFormat, ViewSpec
from benchmark._errors import BenchError


def test_every_shipped_card_is_valid_and_cites_its_source():
    for name, card in cards().items():
        as_shipped = replace(card, layout=replace(card.layout, group=card.layout.group or None, allow=()))
        assert read_card(_paths.shipped("datasets") / f"{name}.toml") == as_shipped
        assert card.citations


def test_one_key_means_one_work():
    citations = {citation for card in cards().values() for citation in card.citations}
    assert len({citation.key for citation in citations}) == len(citations)


def test_a_card_as_people_type_it(tmp_path):
    text = """Samples-In = "Columns"\nIGNORE = "age"\nkeep_labels = [1, "b"]\nid = true\nSkip-Lines = 1
    views = ["X{1}", {From = "x2", columns = 3}]\nrename_labels = {A-1 = 2}
    [files."A-b.csv"]\nHeader = false\n[[citations]]\nkey = "k"\nauthors = "A. Author" """
    card = read_card(write_card(tmp_path, text))
    assert card.citations == (Citation("k", ("A. Author",)),)
    assert card.layout == Layout(
        views=(ViewSpec("X{1}", "X{1}"), ViewSpec("x2", "x2", ("3",))),
        ignore=("age",),
        samples_in="columns",
        keep_labels=("1", "b"),
        rename_labels={"A-1": "2"},
        text=TextFormat(skip_lines=1),
        files={"A-b.csv": TextFormat(header=False)},
    )


@pytest.mark.oldest
@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ('lables = "y"', "did you mean 'labels'"),
        ('samples_in = "sideways"', "samples_in must be 'columns' or 'rows', not 'sideways'"),
        ("path = 3", "path must be text in quotes"),
        ("id = 3", "id must be text in quotes"),
        ('header = "yes"', "header must be a valid boolean"),
        ("skip_lines = -1", "0 or more"),
        ('delimiter = ";;"', "one character"),
        ("ignore = [1.5]", "ignore must be text"),
        ("views = [3]", "views must hold a table"),
        ('views = [{name = "a", dim = "3"}]', "dim must be a valid integer"),
        ('views = [{columns = "a"}]', "lacks name"),
        ('views = ["a", "a"]', "same name"),
        ("files = {a = 1}", "files must hold a table"),
        ('path = "a"\n[[downloads]]\nurls = "u"', "sha256"),
        ("path = ", "not valid TOML"),
        ('path = "gone.csv"', "does not exist"),
        ('[[views]]\nname = "a"\ngroup = "b"', "move it to the top"),
    ],
)
def test_a_faulty_card_is_explained(tmp_path, text, phrase):
    assert_refused(write_card(tmp_path, text), phrase)


def test_a_card_names_the_positive_class(tmp_path):
    path = write(tmp_path / "data", {"data.csv": table()})
    two = 'rename_labels = { ant = "007", bee = "ill", cat = "ill" }\n'
    plain = read_with(path, two)
    assert plain.positive == ""
    for typed, meant in (("7", "007"), ('"007"', "007"), ('"Ill"', "ill")):
        found = read_with(path, f"{two}positive = {typed}")
        assert (found.positive, found.content_hash) == (meant, plain.content_hash)
    with pytest.raises(BenchError, match=r"'bee', is no class; choose from \["):
        read_with(path, f"{two}positive = 'bee'")
    with pytest.raises(BenchError, match="has 3 classes"):
        read_with(path, "positive = 'bee'")
