"""What the paper's tables and figures hold."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from benchmark._paper import published
from benchmark._protocol.naming import split_names
from benchmark._report.lineup import Lineup

SPEC = Path(__file__).with_name("tmur.toml")
_SPEC = tomllib.loads(SPEC.read_text(encoding="utf-8"))
_KEYS = {item["name"]: item for item in (*_SPEC["table"], *_SPEC["figure"])}


def _rows(item: str) -> list[str]:
    return split_names(_KEYS[item]["rows"])


def _datasets(item: str) -> list[str]:
    return split_names(_KEYS[item]["datasets"])


METHOD = "tmur"
METHODS = _rows("table1")
DATASETS = [*_datasets("table1"), *_datasets("table7")]
VENUES = {
    "tmc": "ICLR'21",
    "tmdlo": "AAAI'22",
    "etmc": "PAMI'23",
    "rcml": "AAAI'24",
    "etf": "ICML'25",
    "fuml": "ICML'25",
    "tmcek": "ICML'25",
    "tuned": "AAAI'25",
    "tef": "ICLR'25",
    "saeml": "MM'25",
    "rtmc": "WWW'25",
    "rcmcl": "PAMI'26",
    "nlc": "AAAI'25",
    "mamc": "ICLR'25",
    "bcm": "MM'25",
    "tmur": "arXiv'26",
}
LINEAR_METHODS = _rows("lead")[:-1]  # Their released networks have no hidden layer.
SELF_TUNING = ("tef",)
NOISE = ("noise-0.1", "noise-1", "noise-10")
STRENGTH = {f"strength-{bound}": f"ρ = {bound}" for bound in (2, 5)}
CALIBRATION_METRICS = ("accuracy", "prob_ece", "u_ece", "mean_uncertainty")


@dataclass(frozen=True)
class Ablation:
    title: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    published_as: str | None = None  # Its method in published.csv.
    part: str = ""  # What it removes.


def _ablation(row: str, part: str, published_as: str | None = None) -> Ablation:
    """One of the rows of Table 4, such as tmur[beta=0.0]."""
    settings = tomllib.loads(row.partition("[")[2].removesuffix("]"))
    return Ablation(_KEYS["table4"]["titles"][row], settings, published_as, part)


(_BALANCE, _DIVERSITY, _ATTENTION), (_ROUTING, _COLLABORATIVE), (_FULL,) = _KEYS["table4"]["groups"]
FULL = _ablation(_FULL, "", METHOD)
UNIFORM = _ablation(_ROUTING, "The learned router")
ABLATIONS = (
    _ablation(_BALANCE, "The balance loss", "tmur w/o balance"),
    _ablation(_DIVERSITY, "The diversity loss", "tmur w/o diversity"),
    _ablation(_ATTENTION, "Cross-view attention", "tmur w/o attention"),
    UNIFORM,
    _ablation(_COLLABORATIVE, "The collaborative expert"),
)
ABLATION_BREAKS = (ABLATIONS.index(UNIFORM), len(ABLATIONS))  # Where Table 4's groups start.
DEPTHS = (
    Ablation("1 layer"),
    Ablation("2 layers", {"hidden": 256}),
    Ablation("3 layers", {"hidden": 256, "depth": 2}),
)
# The paper does not print its grid. This one spans the values of its Table 6.
SENSITIVITY = {"beta": [0.0, 0.05, 0.2], "gamma": [0.0, 0.05, 0.2]}
SYMBOLS = {"beta": "β", "gamma": "γ"}


@dataclass(frozen=True)
class Item:
    """Something that `bench reproduce` can make, and the runs that it takes."""

    methods: Sequence[str] = ()
    datasets: Sequence[str] = ()
    # Which other methods it can show when they are named: any, those that are not in the paper, or none.
    guests: Literal["any", "new", "none"] = "any"
    variants: Sequence[Ablation] = (FULL,)
    sweep: Mapping[str, list[float]] = field(default_factory=dict)
    continued_in: str | None = None  # The item that holds the rest of the datasets.
    continues: str | None = None
    parts: Sequence[str] = ()  # Items whose runs it uses.
    per_row: bool = False  # Whether it is drawn from predictions, which the shipped results lack.


_SURFACES = ("handwritten", "scene", "pie", "landuse", "nus", "animal")
_EXAMPLES = _datasets("figure3")
_EVERYTHING = Item(METHODS, DATASETS)

PAPER_ITEMS = {
    "table1": Item(METHODS, _datasets("table1"), continued_in="table7"),
    "table2": Item(_rows("table2"), _datasets("table2")),
    "table3": Item(_rows("table3"), _datasets("table3")),
    "table4": Item([METHOD], _datasets("table4"), "none", (*ABLATIONS, FULL)),
    "table5": Item((), DATASETS, "none"),
    "table6": Item((), DATASETS, "none"),
    "table7": Item(METHODS, _datasets("table7"), continues="table1"),
    "table8": Item([METHOD], published.datasets(8), "new"),
    "figure1b": Item(["tmc"], ["handwritten"], "none", DEPTHS, per_row=True),
    # The paper's dataset has to be downloaded by hand, so a second one stands by.
    "figure1c": Item(["tmc", "rcml"], ["caltech", "handwritten"], "new", per_row=True),
    "figure3": Item([METHOD], _EXAMPLES, "new", per_row=True),
    "figure4": Item([METHOD], _SURFACES, "none", sweep=SENSITIVITY, continued_in="figure5"),
    "figure5": Item(
        [METHOD], [d for d in DATASETS if d not in _SURFACES], "none", sweep=SENSITIVITY, continues="figure4"
    ),
    "figure6": Item(["tmc", "rcml"], ["handwritten", "uci", "nus", "caltech-6v"], "new", per_row=True),
}
ITEMS = {
    "accuracy": _EVERYTHING,
    "u-ece": _EVERYTHING,
    **PAPER_ITEMS,
    "claims": Item(parts=("table1", "table7", "table2", "table3", "table4", "figure3", "figure4")),
    "lead": Item([*LINEAR_METHODS, METHOD], DATASETS, "none"),
    "published": Item(parts=("table1", "table7", "table2", "table3", "table4", "table8")),
    "oracle": _EVERYTHING,
    "statistics": _EVERYTHING,
    "robustness": _EVERYTHING,
    "conditions": Item(),
    "scenarios": Item(),
    "guarantees": Item(),
    "routing": Item([METHOD], _EXAMPLES, "new", per_row=True),
    "metrics": _EVERYTHING,
    "sweeps": Item(),
    "multimodal": Item(),
}

LINEUP = Lineup(
    order=METHODS,
    titles={method: method.upper() for method in METHODS},
    subject=METHOD,
    symbols=SYMBOLS,
)

INTERVAL = (
    "its 95% interval by Nadeau and Bengio's corrected t-test, in which datasets that hold the same "
    "samples are not taken for independent."
)
BASELINE_SETTINGS = (
    "The paper gives no settings for its baselines, and the released ones cannot produce some of its rows, "
    "such as RCML on LandUse."
)
PER_DATASET_SETTINGS = (
    "In the paper TMUR alone has settings per dataset, chosen on rows that it does not name."
)
_TMUR_ACCURACY = (
    "The paper's tables disagree about TMUR's accuracy: Animal has 87.53 (Table 7), 87.83 (Table 4) and "
    "87.81 (Table 8), and LandUse 80.48 (Tables 1 and 4) and 79.14 (Table 8). It attributes Table 8 to "
    "separate runs."
)
_WEBKB_ECE = "The paper gives TMUR's U-ECE on WebKB as both 12.01 (Table 2) and 14.01 (Table 8)."
FOOTNOTES = {
    1: (_TMUR_ACCURACY, BASELINE_SETTINGS, PER_DATASET_SETTINGS),
    2: (_WEBKB_ECE, "The paper gives no formula for U-ECE; ours agrees with its Table 8.", BASELINE_SETTINGS),
    3: (
        "The paper leaves R1 and R2 undefined, so they do not correspond to our ranges and no difference is "
        "given. Compare the order of the methods.",
        "The published values look like means of three runs rather than five.",
    ),
    4: (
        _TMUR_ACCURACY,
        "The paper's Table 6 already has γ = 0 on HandWritten and β = 0 on Scene, but its Table 4 shows "
        "losses of 0.10 and 0.25 from removing those terms. Here removing them changes nothing.",
    ),
    7: (
        _TMUR_ACCURACY,
        "The paper's Section 5.2 counts six of these seven datasets on which TMUR is best or tied; its "
        "published values make that three (Caltech, CUB and MSRCV1).",
        BASELINE_SETTINGS,
        PER_DATASET_SETTINGS,
    ),
    8: (_TMUR_ACCURACY, _WEBKB_ECE),
}
