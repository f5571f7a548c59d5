"""The bibliography and the protocol paragraph say what is on record, and no more."""

import re

import pytest

from benchmark._protocol.protocol import Protocol


def entries(runs):
    found = re.findall(r"@misc\{(.+),\n((?:  .*\n)*)\}", runs.text("bench.bib"))
    return {key: dict(re.findall(r"  (\w+) = \{(.*)\},", fields)) for key, fields in found}


@pytest.mark.parametrize(
    ("citation", "fields"),
    [
        (
            "Han, Zhang et al. Views: A Title. ACM MM 2021.",
            {
                "author": "Han and Zhang and others",
                "title": "{Views: A Title}",
                "howpublished": "ACM MM",
                "year": "2021",
            },
        ),
        (
            "Is It So? Yes. arXiv:2604.09288, 2026.",
            {
                "key": "Is It So? Yes",
                "title": "{Is It So? Yes}",
                "howpublished": "arXiv:2604.09288",
                "year": "2026",
            },
        ),
        ("J. Doe. In press. Ask us.", {"key": "MINE", "title": "{MINE}", "note": "J. Doe. In press. Ask us"}),
        ("", None),
    ],
)
def test_an_entry_has_the_fields_of_its_citation(runs, spec, citation, fields):
    runs.add("mine", citation=citation)
    spec('[[table]]\nname = "t"')
    assert entries(runs).get("mine") == fields


def test_only_what_is_shown_is_cited_and_each_work_once(runs, spec):
    for method in ("shown", "hidden"):
        for dataset in ("pie", "uci", "handwritten", "scene"):
            runs.add(method, dataset, citation="Doe. A Title. Venue 2020.")
    spec('[[table]]\nname = "t"\nrows = "shown"\ndatasets = "pie, uci, handwritten"\ncite = true')
    keys = re.findall(r"@misc\{(.+),", runs.text("bench.bib"))
    cited = re.findall(r"\\cite\{(.*?)\}", runs.text("protocol.tex") + runs.text("t.tex"))
    assert sorted(keys) == sorted({key for group in cited for key in group.split(",")})
    assert {"shown", "sim2002"} <= {*keys}
    assert not {"hidden", "oliva2001"} & {*keys}


def test_the_protocol_follows_the_runs(runs, spec):
    tuned = Protocol(trials=4, tuning_fraction=0.2)
    runs.add("a", seeds=[1, 2], settings={"epochs": 5}, scenario="label-noise-0.4")
    runs.add("b", seeds=[1, 2], protocol=tuned, scenario="label-noise-0.4", fidelity="reconstruction")
    runs.add("unused", "uci", seeds=[9])
    spec(
        '[[table]]\nname = "t"\nscenarios = "label-noise-0.4"\nconditions = "conflict"\nselection = "oracle"'
    )
    text = runs.text("protocol.tex")
    for fact in (
        "(500 samples, 2 views, 4 classes)",
        "2 seeds (1, 2)",
        "5 epochs for A; 100 epochs for B",
        "optimistic",
        "Tuned rows of B had 4 trials",
        "runs of A were shortened",
        "B: reconstructed",
        "label-noise",
        "conflict",
    ):
        assert fact in text
    assert not re.search("UNUSED|uci", text)
