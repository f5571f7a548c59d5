"""Lines that share a figure can be told apart."""

from benchmark._paper.paper import LINEUP
from benchmark._report.figures.style import method_style, method_styles


def test_methods_whose_usual_styles_collide_get_different_ones():
    methods = ["tmur", "tmc", "tmnr", "uimc"]
    usual = [method_style(LINEUP, method) for method in methods]
    assert usual[2] == usual[3]
    styles = method_styles(LINEUP, methods)
    assert styles[:3] == usual[:3]
    assert styles[3] not in usual


def test_a_shared_colour_is_replaced_by_one_that_no_later_line_has():
    methods = ["tmnr", "bml", "qmf", "tmur-plus"]
    usual = [method_style(LINEUP, method) for method in methods]
    assert (usual[0]["color"], usual[0] != usual[1]) == (usual[1]["color"], True)
    styles = method_styles(LINEUP, methods)
    assert len({style["color"] for style in styles}) == 4
    assert [styles[0], *styles[2:]] == [usual[0], *usual[2:]]


def test_forty_methods_of_a_user_all_look_different():
    styles = method_styles(LINEUP, [f"mine-{number}" for number in range(40)])
    assert len({(style["color"], style["marker"]) for style in styles}) == 40
