"""The bibliography and the protocol paragraph say what is on record, and no more."""

import re

import pytest

from benchmark._protocol.protocol import Protocol


def entries(runs):
    found = re.findall(r"@(\w+)\{(.+),\n((?:  .*\n)*)\}", runs.text("bench.bib"))
    return {key: (kind, dict(re.findall(r"  (\w+) = \{(.*)\},", fields))) for kind, key, fields in found}


@pytest.mark.parametrize(
    ("citation", "kind", "fields"),
    [
        (
            "Han, Zhang et al. Views: A Title. ACM MM 2021, 1–9.",
            "inproceedings",
            {
                "author": "Han and Zhang and others",
                "title": "{Views: A Title}",
                "booktitle": "Proceedings of the ACM International Conference on Multimedia",
                "pages": "1--9",
                "year": "2021",
            },
        ),
        (
            "Ann Lee, B. C. Chen. Views. Some Review 2020, 3(4), doi:10.1/a.b.",
            "article",
            {
                "author": "Ann Lee and B. C. Chen",
                "title": "{Views}",
                "journal": "Some Review",
                "volume": "3",
                "number": "4",
                "doi": "10.1/a.b",
                "year": "2020",
            },
        ),
        (
            "Is It So? Yes. arXiv:2604.09288, 2026.",
            "misc",
            {
                "key": "Is It So? Yes",
                "title": "{Is It So? Yes}",
                "howpublished": "arXiv:2604.09288",
                "year": "2026",
            },
        ),
        (
            "J. Doe. In press. Ask us.",
            "misc",
            {"key": "MINE", "title": "{MINE}", "note": "J. Doe. In press. Ask us"},
        ),
        ("", None, None),
    ],
)
def test_an_entry_has_the_fields_of_its_citation(runs, spec, citation, kind, fields):
    runs.add("mine", citation=citation)
    spec('[[table]]\nname = "t"')
    assert entries(runs).get("mine", (None, None)) == (kind, fields)


def test_only_what_is_shown_is_cited_and_each_work_once(runs, spec):
    for method in ("shown", "hidden"):
        for dataset in ("pie", "uci", "handwritten", "scene"):
            runs.add(method, dataset, citation="Doe. A Title. Venue 2020.")
    spec('[[table]]\nname = "t"\nrows = "shown"\ndatasets = "pie, uci, handwritten"\ncite = true')
    keys = re.findall(r"@\w+\{(.+),", runs.text("bench.bib"))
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


def test_a_caption_says_each_fact_once_and_leaves_the_rest_to_the_protocol(runs, spec):
    runs.add("a", accuracy=[25, 25], settings={"epochs": 20})
    runs.add("b", accuracy=[25, 90], settings={"epochs": 20})
    runs.add("c", settings={"epochs": 30})
    figure = 'kind = "condition"\nagainst = "noise"\nmetric = "u_ece"'
    spec(f'[[figure]]\nname = "f"\nrows = "a[epochs=20], b[epochs=20]"\n{figure}\n[[table]]\nname = "t"')
    caption, protocol = runs.text("f.tex"), runs.text("protocol.tex")
    assert (caption.count("chance"), caption.count("epochs"), "cut to 20 epochs" in caption) == (1, 1, True)
    assert [fact in caption for fact in ("bins", "In the condition")] == [False, False]
    assert all(
        fact in protocol for fact in ("bins", "In the condition", "B on pie: At chance level for seed 3407")
    )
    assert "epochs=20" in runs.text("t.tex")  # Its rows differ in length.
