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
    "sound on spoilt rows": predicting("p, (5 - views[0].abs().amax(1)).sqrt() / 3"),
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
    # A counter that matters at one step, so that spot checks of the trace miss it.
    "traceable": (
        "traceable = True\nsteps = 0\ndef loss(self, batch, progress):\n    self.steps += 1\n"
        "    return {k: (1 - 2 * (self.steps == 35)) * v for k, v in super().loss(batch, progress).items()}"
    ),
}


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("check", CHECKS)
def test_each_check_catches_its_fault(tmp_path, bench, monkeypatch, check):
    if check != "output shapes":
        monkeypatch.setattr(
            "benchmark._check.methods.CHECKS", {key: CHECKS[key] for key in ("output shapes", check)}
        )
    plugin = write_plugin(tmp_path, "faulty", FAULTY[check])
    outcome = bench("check", "faulty", "--plugin", plugin, "--set", "epochs=100")
    assert outcome.code == 1
    assert [line.split(":")[0] for line in outcome.out.splitlines() if "FAIL" in line] == [f"  FAIL  {check}"]
