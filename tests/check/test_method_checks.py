import pytest
from support import write_plugin

from benchmark._check.methods import CHECKS
from benchmark._plugins.loading import select


@pytest.mark.parametrize("name", [entry.name for entry in select(["all"])[0]])
def test_every_registered_method_conforms_and_stacks(bench, name):
    narrower = ["--set", "hidden=64"] if name == "bml" else []  # Its 1,024 units take a minute.
    outcome = bench("check", name, *narrower)
    assert outcome.code == 0, outcome.out
    assert outcome.out.count("  ok  ") == len(CHECKS)
    assert "slow" not in outcome.out


def predicting(expression):
    return (
        "def forward(self, views):\n    p = super().forward(views).probabilities\n"
        f"    return bench.Prediction({expression})"
    )


def weighted(expression):
    return (
        "def loss(self, batch, progress):\n    x = batch.views[0]\n"
        f"    return {{k: v * ({expression}) for k, v in super().loss(batch, progress).items()}}"
    )


FAULTY = {
    "output shapes": predicting("p, p[:, :1]"),
    "probabilities sum to 1": predicting("p.log()"),
    "uncertainty in [0, 1]": predicting("p, 1 + p[:, 0]"),
    "same seed, same result": weighted("np.random.default_rng().random()"),
    "seeds share no state": "memory = {}\ndef prepare(self, rows):\n    self.memory['seed'] = rows.seed",
    "predicting leaves no trace": (
        "def prepare(self, rows):\n    self.bank = []\n"
        "def forward(self, views):\n    self.bank.append(1)\n    return super().forward(views)"
    ),
    "sound on spoilt rows": predicting("p, (5 - views[0].abs().amax(1)).sqrt() / 3"),
    # Scoring is cut off from all state in Python, but not from the environment.
    "scoring changes nothing": (
        "def prepare(self, rows):\n    os.environ['STEPS'] = ''\n"
        "def forward(self, views):\n    os.environ['STEPS'] += '.'\n    return super().forward(views)\n"
        + weighted("1 - 2 * bool(os.environ['STEPS'])")
    ),
    "absent views": (
        "uses_mask = True\ndef forward(self, views, present):\n"
        "    return super().forward([x / present[:, v, None] for v, x in enumerate(views)])"
    ),
    "rows are independent": predicting("(p - p.mean(0)).softmax(1)"),
    "learns an easy problem": weighted("-1"),
    "2 classes": weighted("1 + batch.one_hot.topk(3).values.mean()"),
    "100 classes": weighted("1 + torch.ones(50, dtype=x.dtype)[batch.labels].mean()"),
    "constant columns": weighted("1 / (x.abs().amax(0).min() + (len(x) == 1))"),
    "a last batch of one row": weighted("x.var(0).mean()"),
    "one view": weighted("1 + batch.views[1].mean()"),
    # A counter that the trace's guards cannot see. It matters at one step, so spot checks miss it too.
    "stacked equals unstacked": (
        "def prepare(self, rows):\n    os.environ['STEPS'] = ''\n"
        "def loss(self, batch, progress):\n    os.environ['STEPS'] += '.'\n"
        "    sign = -1 if len(os.environ['STEPS']) == 35 else 1\n"
        "    return {k: sign * v for k, v in super().loss(batch, progress).items()}"
    ),
}


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_its_fault(tmp_path, bench, monkeypatch, check):
    monkeypatch.setenv("STEPS", "")
    if check != "output shapes":
        monkeypatch.setattr(
            "benchmark._check.methods.CHECKS", {key: CHECKS[key] for key in ("output shapes", check)}
        )
    outcome = bench("check", "faulty", "--plugin", write_plugin(tmp_path, "faulty", FAULTY[check]))
    assert outcome.code == 1
    assert [line.split(":")[0] for line in outcome.out.splitlines() if "FAIL" in line] == [f"  FAIL  {check}"]
