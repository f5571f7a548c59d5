"""The leaderboard, in a real browser."""

import csv
import importlib.util
import shutil

import numpy as np
import pytest
from made_up import CONDITIONS, Runs, ship
from support import require

from benchmark import load_results
from benchmark._analysis.numbers import mean, printed
from benchmark._cli.main import main
from benchmark._protocol.protocol import Protocol

HOSTILE = "</script><script>document.title = 'ran'</script><img src=x onerror=alert(1)> & co"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
READ_TABLE = """() => [...document.querySelectorAll("#board-table tbody tr")].map((line) => [
    line.dataset.row, [...line.cells].map((cell) => (cell.querySelector(".value") ?? cell).textContent)])"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("leaderboard"), np.random.default_rng(0)
    runs, source = Runs(root / "results"), Runs(root / "source")

    def drawn():
        return [{name: int(rng.integers(40, 95)) for name in CONDITIONS} for _ in range(3)]

    def spoil(arrays):
        arrays["last/uncertainty"][CONDITIONS.index("noise-10")] = np.nan

    for dataset in ("pie", "uci"):
        runs.add("alpha", dataset, drawn(), seconds=0.5)
        runs.add("guess", dataset, drawn(), fidelity="reconstruction", uncertainty=None, seconds=40.0)
        runs.add("hostile", dataset, drawn(), title=HOSTILE, caveat=HOSTILE, seconds=3.0, edit=spoil)
        runs.add("given", dataset, [99] * 3, protocol=Protocol(split="given"))
        runs.add("crashed", dataset, [99])
        runs.add("crashed", dataset, seeds=[7, 601], failed=True)
    runs.add("partial", "pie", [98] * 3)
    runs.add("alpha", "uci", drawn(), scenario="label-noise-0.4")
    for dataset in ("pie", "uci", "cub"):
        source.add("rival", dataset, drawn())
    with pytest.MonkeyPatch.context() as patch:
        ship(source, root / "reports", patch)
        assert main(["report", "accuracy", "--reference", "--results", str(runs.root)]) == 0
        exported = load_results(runs.root, reference=True)
    exported["method"] = exported.method.str.replace("[shipped]", "")
    return runs.root / "report", exported


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    require(chromium and importlib.util.find_spec("playwright"), "install Chromium and playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (started := playwright.chromium.launch(executable_path=chromium, args=QUIET))
        started.close()


@pytest.fixture
def page(browser, folder, tmp_path):
    """The report's one file, copied away from its neighbours. It may ask for nothing and log no error."""
    shutil.copy(folder[0] / "index.html", tmp_path)
    address = (tmp_path / "index.html").as_uri()
    opened, complaints = browser.new_page(offline=True), []
    opened.on("pageerror", complaints.append)
    opened.on("console", lambda message: complaints.append(message.text))
    opened.on("request", lambda request: request.url == address or complaints.append(request.url))
    opened.goto(address)
    yield opened
    opened.close()
    assert complaints == []


def table(page):
    """By row: its label, mean, mean rank and time, then its cells."""
    return dict(page.evaluate(READ_TABLE))


def choose(page, **choices):
    for name, label in choices.items():
        page.select_option(f"#board-{name}", label=label)


@pytest.mark.parametrize(
    ("metric", "title", "digits", "condition", "rule"),
    [
        ("accuracy", "Accuracy (%)", 2, "clean", "last"),
        ("accuracy", "Accuracy (%)", 2, "strength-2", "oracle"),
        ("log_loss", "Log-loss", 3, "conflict", "last"),
    ],
)
def test_cells_means_and_ranks_equal_the_exports(page, folder, metric, title, digits, condition, rule):
    choose(page, metric=title, condition=condition, rule=rule)
    lines = folder[1].query("metric == @metric and condition == @condition and selection == @rule")
    cells = lines.pivot_table("value", "method", "dataset").loc[
        ["alpha", "guess", "hostile", "rival"], ["pie", "uci"]
    ]
    ranks = cells.round(digits).rank(ascending=metric == "log_loss").mean(axis=1)
    shown = table(page)
    for method, values in cells.iterrows():
        _, overall, rank, _, *each = shown[method]
        assert (overall, rank) == (printed(values.mean(), digits), printed(ranks[method]))
        assert each == [printed(value, digits) for value in values]
    assert (
        page.is_visible("#board-warning")
        == (rule == "oracle")
        == ("oracle" in page.inner_text("#board-table"))
    )


def test_the_ranks_of_the_shipped_results_are_pythons_with_each_method_once(browser, tmp_path):
    page = browser.new_page(offline=True)
    for settings, label in (("best", None), ("released", "As released")):
        out = tmp_path / settings
        arguments = [
            "--reference",
            "--results",
            str(tmp_path / "none"),
            "--out",
            str(out),
            "--settings",
            settings,
        ]
        assert main(["report", "statistics", "--scenarios", "clean", *arguments]) == 0
        with (out / "ranks-accuracy.csv").open(encoding="utf-8") as file:
            expected = {line["Method"]: printed(float(line["Mean rank"])) for line in csv.DictReader(file)}
        if label:
            choose(page, settings=label)
        else:
            page.goto((out / "index.html").as_uri())
        shown, titles = table(page), page.locator("#board-table .name").all_inner_texts()
        assert dict(zip(titles, (cells[2] for cells in shown.values()), strict=True)) == expected
        assert len({name.partition("[")[0] for name in shown}) == len(shown) > 20
        assert ("rcml" in shown) == (settings == "released")
    page.close()


def test_the_page_rounds_as_the_tables_do(page):
    numbers = [*(np.arange(-40, 4000) / 400), *np.random.default_rng(0).uniform(0, 100, 200), 2.5, 3.5, -1e-4]
    for digits in (0, 1, 2, 3):
        found = page.evaluate(
            "([all, digits]) => all.map((x) => printed(x, digits))", [[*map(float, numbers)], digits]
        )
        assert found == [printed(number, digits) for number in numbers]


def test_the_page_averages_to_the_same_bits_as_the_tables(page):
    lists = (100 * (np.random.default_rng(0).integers(200, 400, (500, 10)) / 400)).tolist()
    assert page.evaluate("(all) => all.map(mean)", lists) == [mean(each) for each in lists]


def test_means_and_ranks_follow_the_datasets_and_the_scenario(page, folder):
    assert table(page)["partial"][1:3] == ["–", "–"]
    assert "incomplete: 1 of 2" in table(page)["partial"][0]
    assert not page.get_by_label("cub").is_checked()
    page.get_by_label("uci").uncheck()
    assert table(page)["partial"][1:3] == ["98.00", "1.00"]
    assert "Best on pie: PARTIAL with 98.00. The best shipped row is RIVAL" in page.inner_text(
        "#board-verdict"
    )
    choose(page, scenario="label-noise-0.4")
    chosen = "dataset == 'uci[label-noise-0.4]' and metric == 'accuracy' and condition == 'clean'"
    expected = folder[1].query(f"{chosen} and selection == 'last'").value.mean()
    assert {row: cells[1] for row, cells in table(page).items()} == {"alpha": printed(expected)}


def test_every_column_sorts_both_ways_with_gaps_last(page):
    for column, button in enumerate(page.locator("#board-table thead button").all()):
        orders = []
        for _ in range(2):
            button.click()
            texts = [cells[column] for cells in table(page).values()]
            names = page.locator("#board-table .name").all_inner_texts()
            numbers = [float(text) for text in texts if text[0].isdigit()] if column else []
            assert all(text[0].isdigit() for text in texts[: len(numbers)])
            orders.append(numbers or [name.lower() for name in names])
        assert sorted(orders) == [sorted(orders[0]), sorted(orders[0], reverse=True)]


def test_what_is_doubtful_stays_labelled(page):
    shown = table(page)
    assert ("reconstruction" in shown["guess"][0], "shipped" in shown["rival"][0]) == (True, True)
    assert "other split" in shown["given[split=given]"][0]
    assert shown["given[split=given]"][2] == shown["crashed"][2] == "–"
    assert page.locator("[data-row=crashed] .best").count() == 0
    choose(page, condition="noise-10")
    assert table(page)["hostile"][4] == "non-finite"
    assert "not finite" in page.inner_text("#board-notes")


def test_the_plot_places_rows_by_time_and_accuracy(page):
    dots = {
        row: [
            float(page.get_attribute(f"#board-plot [data-row={row}] circle", axis)) for axis in ("cx", "cy")
        ]
        for row in ("alpha", "hostile", "guess")
    }
    left, middle, right = (x for x, _ in dots.values())
    assert (middle - left) / (right - left) == pytest.approx(np.log(3 / 0.5) / np.log(40 / 0.5))
    means = [float(table(page)[row][1]) for row in dots]
    assert np.corrcoef(means, [y for _, y in dots.values()])[0, 1] == pytest.approx(-1, abs=1e-4)
    assert page.locator("#board-plot circle").count() == 4


def test_a_name_that_is_markup_stays_text(page):
    assert page.inner_text("[data-row=hostile] .name") == HOSTILE
    assert HOSTILE in page.text_content("#board-plot")
    assert (page.title() != "ran", page.locator("#leaderboard img").count()) == (True, 0)


def test_it_opens_first_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#board-table tbody tr").first.bounding_box()["y"] < 740
    box = page.locator("#board-sort-mean").bounding_box()
    assert box["x"] + box["width"] <= 360
