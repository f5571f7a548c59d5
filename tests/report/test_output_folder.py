"""A command replaces only what we wrote, and leaves none of its own files stale."""

import shutil

import numpy as np
import pytest

TABLE = '[[table]]\nname = "{}"\n'
RELEASED_MARKS = {
    b"% Requires": b"% Needs",
    b"% Made by": b"% Written by",
    b"% Each float stays": b"% Floats stay where they are, in order,",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def with_curve(arrays):
    arrays["curve/loss/fused"], arrays["curve/test_accuracy"] = np.ones(2), np.ones(2)


@pytest.fixture(params=["indexed", "without an index"])
def written(request, runs):
    """Call it after a report. A folder that an earlier release wrote has no index."""

    def finish():
        if request.param != "indexed":
            (runs.root / "report" / ".bench-report.json").unlink()
            for path in (runs.root / "report").glob("*.[tb][ei][xb]"):
                content = path.read_bytes()
                for ours, released in RELEASED_MARKS.items():
                    content = content.replace(ours, released)
                path.write_bytes(content)
        return runs.root / "report"

    return finish


@pytest.mark.parametrize("name", ["report.tex", "index.html", "accuracy.csv", "accuracy.tex", "report.md"])
def test_a_users_file_stops_the_report_before_anything_is_written(runs, bench, tmp_path, name):
    runs.add()
    (paper := tmp_path / "paper").mkdir()
    (paper / name).write_text("my work")
    refused = bench("report", "accuracy", "--latex", "--results", runs.root, "--out", paper)
    assert (refused.code, name in refused.err, contents(paper)) == (2, True, {name: b"my work"})


def test_a_generated_file_that_was_edited_is_the_users(runs, spec, bench, tmp_path):
    runs.add()
    spec(TABLE.format("main"))
    (runs.root / "report" / "bench.bib").write_text("completed")
    refused = bench("report", "--spec", tmp_path / "paper.toml", "--results", runs.root)
    assert (refused.code, runs.text("bench.bib")) == (2, "completed")


def test_a_manuscript_that_grew_out_of_the_document_is_the_users(runs, report, bench, written):
    runs.add()
    report("accuracy", "--latex")
    document = written() / "report.tex"
    document.write_text(document.read_text().replace(r"\end{document}", "My words.\n" r"\end{document}"))
    assert bench("report", "accuracy", "--results", runs.root).code == 2
    assert "My words." in runs.text("report.tex")


def test_an_edited_table_among_copies_of_all_our_files_is_the_users(runs, report, bench, tmp_path):
    runs.add()
    report("accuracy", "--latex")
    paper = shutil.copytree(runs.root / "report", tmp_path / "paper", ignore=shutil.ignore_patterns(".*"))
    (paper / "accuracy.tex").write_text(edited := runs.text("accuracy.tex").replace("TMC", "Ours"))
    assert bench("report", "accuracy", "--latex", "--results", runs.root, "--out", paper).code == 2
    assert (paper / "accuracy.tex").read_text() == edited


def test_a_spec_is_never_its_own_output(runs, bench, tmp_path):
    runs.add()
    (file := tmp_path / "main.md").write_text(TABLE.format("main"))
    assert bench("report", "--spec", file, "--results", runs.root, "--out", tmp_path).code == 2
    assert file.read_text() == TABLE.format("main")


def test_a_later_and_narrower_report_keeps_the_latex_and_the_other_items_current(runs, report, written):
    runs.add("mine", accuracy=[71])
    report("accuracy", "robustness", "--latex")
    (written() / "notes.tex").write_text("71.00")
    runs.add("mine", accuracy=[64], code="v2")
    report("u-ece")
    assert all("64.00" in runs.text(name) for name in ("accuracy.tex", "conflict-accuracy.md", "index.html"))
    found = contents(runs.root / "report")
    assert [name for name, content in found.items() if b"71.00" in content] == ["notes.tex"]


def test_what_a_report_no_longer_gives_is_removed(runs, report, written):
    runs.add("mine"), runs.add("mine", scenario="missing-0.3")
    report("scenarios", "--latex")
    folder = written()
    assert len(list(folder.glob("scenario-*"))) == 6
    report("accuracy", "--scenarios", "clean")
    assert list(folder.glob("scenario-*")) == []


def test_a_users_copies_of_our_files_stay(runs, report, written):
    runs.add("mine", scenario="missing-0.3"), runs.add("mine")
    report("accuracy", "scenarios", "--latex")
    folder = written()
    originals = [*folder.glob("accuracy.*"), *folder.glob("*-curves.*")]
    copies = [shutil.copy(path, folder / f"old-{path.name}") for path in originals]
    report("accuracy", "--scenarios", "clean")
    assert [path.exists() for path in copies] == [True] * 6


def test_a_spec_removes_its_dropped_items_and_leaves_the_reports_alone(runs, report, spec, written):
    runs.add("mine")
    report("accuracy")
    spec(TABLE.format("old") + TABLE.format("main"))
    folder = written()
    spec(TABLE.format("main"))
    assert (list(folder.glob("old.*")), (folder / "accuracy.md").exists()) == ([], True)
    report("accuracy")
    assert (folder / "main.tex").exists()


def test_two_specs_share_a_folder(runs, report, tmp_path):
    runs.add("mine")
    for name in ("first", "second"):
        (tmp_path / f"{name}.toml").write_text(TABLE.format(name))
        report("--spec", tmp_path / f"{name}.toml")
    assert (runs.root / "report" / "first.tex").exists()


def test_a_report_leaves_a_specs_table_of_the_same_name_alone(runs, report, spec):
    runs.add("mine"), runs.add("other")
    report("accuracy", "--latex")
    spec(TABLE.format("accuracy") + 'rows = "mine"')
    report("accuracy")
    assert ("OTHER" in runs.text("accuracy.tex"), "OTHER" in runs.text("accuracy_2.tex")) == (False, True)


def test_curves_replace_their_own_figure_and_no_other(runs, bench, written, tmp_path):
    runs.add(edit=with_curve)
    assert bench("curves", "--results", runs.root).code == 0
    before = contents(written())
    assert bench("curves", "--results", runs.root, "--log").code == 0
    assert contents(runs.root / "report")["curves.png"] != before["curves.png"]
    (tmp_path / "paper.pdf").write_text("my paper")
    assert bench("curves", "--results", runs.root, "--out", tmp_path / "paper.pdf").code == 2
    assert (tmp_path / "paper.pdf").read_text() == "my paper"


def test_curves_in_a_second_format_keep_the_first_one_current(runs, bench, tmp_path):
    runs.add(edit=with_curve)
    assert bench("curves", "--results", runs.root, "--out", tmp_path / "loss.pdf").code == 0
    before = (tmp_path / "loss.pdf").read_bytes()
    assert bench("curves", "--results", runs.root, "--out", tmp_path / "loss.png", "--log").code == 0
    assert (tmp_path / "loss.pdf").read_bytes() != before
