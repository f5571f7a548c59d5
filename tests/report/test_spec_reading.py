"""Specs as people type and save them, and the starter."""

import tomllib

import pytest

START = '[[table]]\nname = "main"\n'
FIGURE = '[[figure]]\nname = "f"\n'
CLEAN = (
    START
    + 'caption = "Größe"\nrows = ["tmc", "mine[lr=0.1]"]\ndatasets = ["pie"]\nconditions = ["noise-0.1"]\n'
)


@pytest.fixture(autouse=True)
def stored(runs):
    runs.add("tmc")
    runs.add("mine", accuracy=[60, 70], settings={"lr": 0.1})


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("[[table]]", "[table]").encode(),
        CLEAN.replace('["tmc", "mine[lr=0.1]"]', '" TMC , Mine[ lr = 1e-1 ]"').encode(),
        CLEAN.replace('["pie"]', '"PIE"').replace('["noise-0.1"]', '"Noise-0.10"').encode(),
        CLEAN.replace("mine[lr=0.1]", "mine[lr=0.1,shipped]").encode(),
        (CLEAN + 'titles = { noise-0.1 = "noise-0.1" }\nmetrics = "Accuracy"').encode(),
    ],
)
def test_other_ways_to_write_a_spec_give_the_same_table(runs, spec, content):
    spec(CLEAN)
    expected = runs.text("main.tex")
    assert "65.00" in expected
    spec(content)
    assert runs.text("main.tex") == expected


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (START + 'captoin = "x"', "table 'main': unknown key 'captoin': did you mean 'caption'?"),
        (START + 'dataset = "pie"', "did you mean 'datasets'?"),
        ('[[tables]]\nname = "x"', "did you mean 'table'?"),
        ('[[table]]\nnmae = "x"', "did you mean 'name'?"),
        ('name = "x"', "belongs below a line [[table]]"),
        (START + 'rows = ["tcm"]', "did you mean 'tmc'?"),
        (START + 'rows = ["mine[rl=0.1]"]', "did you mean 'lr'?"),
        (START + 'rows = ["mine[lr=fast]"]', "no value"),
        (START + 'rows = ["mine[lr=0.1]x"]', "METHOD[SETTING=VALUE"),
        (START + 'rows = ["tmc[tuned]"]', "tmc[tuned,trials=8]"),
        (START + 'rows = ["tmc[trials=many]"]', "take numbers"),
        (START + 'rows = ["tmc", "TMC"]', "twice"),
        (START + 'datasets = ["pei"]', "did you mean 'pie'?"),
        (START + 'conditions = ["conflcit"]', "did you mean 'conflict'?"),
        (START + 'conditions = ["nosie-0.5"]', "did you mean 'noise-0.5'?"),
        (START + 'conditions = ["noise"]', "needs a level"),
        (START + 'scenarios = ["label_noise-0.4"]', "did you mean 'label-noise-0.4'?"),
        (START + 'scenarios = ["label-noise-4"]', "out of range"),
        (START + 'metric = "acuracy"', "did you mean 'accuracy'?"),
        (START + 'selection = "oracel"', "did you mean 'oracle'?"),
        (START + 'rows = "tmc"\nselection = "validation"', "tmc[validation=0.125]"),
        (START + 'titles = { mien = "Ours" }', "did you mean 'mine"),
        (START + 'rows = "tmc"\nversus = "mine[lr=0.1]"', "row in versus"),
        (START + 'rows = "tmc"\ngroups = [{ titel = "A", rows = "tmc" }]', "did you mean 'title'?"),
        (START + 'groups = [["tmc"], ["tmc"]]', "twice"),
        (START + 'best = "yes"', "true or false"),
        (START + "rows = [1]", "text in quotes"),
        (START + "mean =\xa0true", "no-break"),
        ("```toml\n" + START, "backticks"),
        (START + "mean = True", "lower case"),
        (START + "metric = accuracy", "in quotes"),
        (START + "caption = “x”", "straight quotes"),
        (START + r'caption = "\alpha"', "single quotes"),
        (START + r'caption_latex = "\textbf{x}"', "single quotes"),
        (START + r"caption_latex = '\textbf{x'", "braces"),
        (START + "caption_latex = '50%'", "starts a comment"),
        (START + 'label = "a}b"', "tab:main"),
        (START + START, "2 items are named 'main'"),
        ('[[table]]\nname = "../up"', "as in 'up'"),
        ('[[table]]\nname = "protocol"', "protocol paragraph"),
        ("", "no [[table]]"),
        (START.encode("utf-16"), "UTF-8"),
        (FIGURE, "'kind' is missing"),
        (FIGURE + 'kind = "rank"', "did you mean 'ranks'?"),
        (FIGURE + 'kind = "condition"\nagainst = "nosie"', "did you mean 'noise'?"),
        (FIGURE + 'kind = "condition"', "against = "),
        (FIGURE + 'kind = "setting"\nagainst = "epoch"', "did you mean 'epochs'?"),
        (FIGURE + 'kind = "density"\nagainst = "noise"', "no use for the key 'against'"),
        (FIGURE + 'kind = "ranks"\nconditions = "clean,conflict"', "one condition"),
    ],
)
def test_a_mistake_gets_one_line_and_nothing_is_written(runs, bench, tmp_path, content, hint):
    path = tmp_path / "paper.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    outcome = bench("report", "--spec", path, "--results", runs.root)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert hint in outcome.err
    assert "paper.toml" in outcome.err
    assert not (runs.root / "report").exists()


def test_a_manuscript_of_the_same_name_is_not_overwritten(runs, bench, tmp_path):
    (tmp_path / "paper.toml").write_text(START)
    (tmp_path / "main.tex").write_text(r"\documentclass{article}")
    outcome = bench("report", "--spec", tmp_path / "paper.toml", "--results", runs.root, "--out", tmp_path)
    assert (outcome.code, (tmp_path / "main.tex").read_text()) == (2, r"\documentclass{article}")


def test_the_starter_covers_the_folder_works_as_it_is_and_overwrites_nothing(runs, bench, spec, tmp_path):
    runs.add("odd", 'my "data", 1', title="A\\b\x7f")
    runs.add("tmc", scenario="missing-0.3")
    runs.ask("mine", sweep={"lr": [0.001, 0.1]})
    runs.add("mine")
    path = tmp_path / "first.toml"
    assert bench("spec", path, "--results", runs.root).code == 0
    written = path.read_text(encoding="utf-8")
    parsed = tomllib.loads(written)
    assert parsed["rows"] == ["mine", "odd", "tmc"]
    assert [item["name"] for item in parsed["table"]] == ["main", "robustness", "scenario-missing-0p3"]
    assert [item["kind"] for item in parsed["figure"]] == ["condition", "reliability", "setting"]
    spec(written)
    assert runs.table("main")[1]['my "data", 1'] == "85.0"
    assert bench("spec", path, "--results", runs.root).code == 2
    assert path.read_text(encoding="utf-8") == written
