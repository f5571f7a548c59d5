"""The page of the shipped results, in a real browser."""

import csv
import re
import tomllib

import pytest
from browsing import choose, chromium, details, opened, table, ticked

from benchmark._analysis.numbers import printed
from benchmark._cli.main import main
from benchmark._data import cards
from benchmark._paths import shipped
from benchmark._plugins import built_in

PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 720}


def report(out, *arguments):
    assert main(["report", *arguments, "--reference", "--results", str(out / "none"), "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return report(tmp_path_factory.mktemp("shipped"), "statistics", "claims")


@pytest.fixture(scope="module")
def tab(folder):
    with chromium() as browser, opened(browser, folder / "index.html") as page:
        yield page


@pytest.fixture
def page(tab, folder):
    tab.set_viewport_size(LAPTOP)
    tab.goto((folder / "index.html").as_uri())
    return tab


def test_the_ranks_are_pythons_with_each_method_once(page, folder, tmp_path):
    released = report(tmp_path, "statistics", "--scenarios", "clean", "--settings", "released")
    for out, label in ((folder, "Tuned if any"), (released, "As released")):
        with (out / "ranks-accuracy.csv").open(encoding="utf-8") as file:
            expected = {line["Method"]: printed(float(line["Mean rank"])) for line in csv.DictReader(file)}
        choose(page, settings=label)
        shown, titles = table(page), page.locator("#board-table .name").all_inner_texts()
        assert dict(zip(titles, (cells[2] for cells in shown.values()), strict=True)) == expected
        assert len({name.partition("[")[0] for name in shown}) == len(shown) > 20
        assert ("rcml" in shown) == (out == released)


def test_every_built_in_method_has_an_idea_and_the_notes_name_real_things():
    texts = tomllib.loads((shipped("reports") / "leaderboard.toml").read_text(encoding="utf-8"))
    methods = built_in.modules("method").keys()
    assert texts["ideas"].keys() == methods >= texts["caveats"].keys()
    for note in texts["notes"]:
        assert {*note["methods"]} <= methods
        assert {*note.get("datasets", [])} <= cards().keys()


def test_a_row_tells_its_paper_idea_settings_fidelity_and_own_caveat(page):
    text = details(page, "rcml[tuned,trials=4]")
    for words in ("Reliable Conflictive", "evidence is averaged", "epochs 500", "lr (tuned)", "official"):
        assert words in text
    assert "8 genomes" in details(page, "tef")
    badges = [page.inner_text(f"[data-row^={name}] .badge") for name in ("tef", "uimc", "qmf")]
    assert len(set(badges)) == 3


def test_the_winner_carries_what_favours_it(page):
    choose(page, condition="noise-10")
    assert next(iter(table(page))) == "tmur-plus"
    for words in ("tmur-bench's own", "developed on the samples", "trains on damage"):
        assert words in page.inner_text("#board-verdict")
    assert "developed on these samples" in table(page)["tmur-plus"][0]


def test_a_wide_table_becomes_floats_that_have_every_value_once(page):
    page.get_by_role("button", name="LaTeX").click()
    text = page.input_value("#board-dialog textarea")
    parts = [line.split(" & ")[5:] for line in text.splitlines() if " & BML" in line]
    assert [len(part) for part in parts] == [5, 5]
    assert [re.search(r"[\d.]+", cell)[0] for part in parts for cell in part] == table(page)["bml"][4:]


def test_every_metric_leads_to_values_and_back(page):
    metrics, scenarios = page.locator("#board-metric option").all_inner_texts(), {}
    choose(page, metric="Sensitivity (%)")
    assert "Tick ROSMAP" in page.inner_text("#board-verdict")
    page.get_by_label("ROSMAP", exact=True).check()
    for metric in metrics:
        choose(page, metric=metric)
        least = 1 if metric == "FLOPs" else 2  # Few shipped runs counted them.
        assert page.locator("#board-table tbody td:nth-child(2) .value:not(.gap)").count() >= least, metric
        scenarios[metric] = page.inner_text("#board-scenario :checked")
    assert scenarios["Unknown-class AUROC (%)"] == "open-set-0.3"
    assert scenarios["Tail accuracy (%)"] == "long-tail-10"
    assert scenarios["Accuracy with 1 view present (%)"] == "missing-0.3"
    choose(page, metric="Unknown-class AUROC (%)")
    assert "scenario is now open-set-0.3" in page.inner_text("#board-notice")
    choose(page, scenario="clean", condition="clean")
    assert page.inner_text("#board-metric :checked") == "Accuracy (%)"


def test_a_visit_to_a_scenario_keeps_the_ticks(page):
    page.click("#board-none")
    page.get_by_label("LandUse", exact=True).check()
    before = table(page)
    choose(page, scenario="label-noise-0.4")
    assert ticked(page) == ["Scene", "PIE", "UCI"]
    page.get_by_label("PIE", exact=True).uncheck()
    page.reload()
    assert ticked(page) == ["Scene", "UCI"]
    choose(page, scenario="clean")
    assert (ticked(page), table(page)) == (["LandUse"], before)
    choose(page, condition="noisy-view-6")
    assert "Tick HandWritten" in page.inner_text("#board-verdict")
    assert not page.is_visible("#board-table")


def test_every_point_has_a_name_by_touch_and_by_keyboard_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.reload()
    names = page.locator("#board-table th:not([data-place='–']) .name").all_inner_texts()
    points = page.locator("#board-plot circle").all()
    assert len(points) == len(names) > 20
    points[0].focus()
    reached = []
    for _ in names:
        reached.append(page.inner_text("#board-point").partition(": ")[0])
        page.keyboard.press("Tab")
    assert sorted(reached) == sorted(names)  # Rows that tie may come in either order.
    page.locator("#board-plot").scroll_into_view_if_needed()
    for name, point in zip(reached, points, strict=True):
        box = point.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2 + 2, box["y"] + box["height"] / 2)
        assert f"{name}: " in page.inner_text("#board-point")
    ticks = page.locator("#board-plot .axis[text-anchor=middle]").all_text_contents()
    assert sum(tick[0].isdigit() for tick in ticks) >= 4


@pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_titles_stay_in_sight_claims_fit_and_figures_enlarge(page, screen):
    page.set_viewport_size(screen)
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
    box = page.locator("#board-sort-mean").bounding_box()
    assert box["x"] + box["width"] <= screen["width"]

    page.locator("#board-table tbody tr").nth(15).evaluate("(line) => line.scrollIntoView()")
    page.wait_for_function(
        "() => Math.abs(part('table').tHead.getBoundingClientRect().top) < 1", timeout=5000
    )

    assert page.locator("#claims .scroll").first.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    assert page.locator("#claims td.prose").first.bounding_box()["width"] > 300

    figure = page.locator("figure img").first
    width = figure.bounding_box()["width"]
    figure.click()
    assert figure.bounding_box()["width"] > 1.4 * width
    figure.click(position={"x": 50, "y": 50})
    assert figure.bounding_box()["width"] == width
