"""What known answers do not cover: settings, schedules, numerical guards and the reconstructions."""

import itertools
import math
import re

import numpy as np
import pytest
import torch
from scipy import linalg, stats
from support import ROOT

from benchmark import DataShape, Trainer
from benchmark.methods import bcm, mamc, nlc, saeml, tef, tmur, tuned, uimc

METHODS = ["tmur", "tmc", "etmc", "rcml", "tmdlo", "etf", "fuml", "tmcek", "tuned", "tef", "saeml", "rtmc"]
METHODS += ["rcmcl", "nlc", "mamc", "bcm", "logreg", "svm", "mlp", "mean-mlp", "tmur-plus", "augmented-mlp"]
METHODS += ["bml", "qmf", "tmnr", "uimc", "tmur-plus-1", "kernel-ridge", "mmdynamics", "pdf"]


def random_batch(kit, labels=(0, 0, 0, 1, 1, 3), dims=(4, 3, 2)):
    generator = torch.Generator().manual_seed(1)
    return kit.batch(labels, [torch.rand(len(labels), d, generator=generator).double() for d in dims])


@pytest.mark.parametrize("name", METHODS)
def test_every_method_offers_enough_choices_to_tune(kit, name):
    assert math.prod(len(values) for values in kit.build(name).search_space.values()) >= 8


@pytest.mark.parametrize("name", METHODS)
def test_the_reference_page_names_every_setting(kit, name):
    sections = (ROOT / "docs" / "methods.md").read_text(encoding="utf-8").split("\n## ")
    entries = dict(section.split("\n", 1) for section in sections)
    text = entries[name] + entries["What all methods share"]
    for other in re.findall(r"Settings:\*\* those of `?(\w+)", text):
        text += entries[other.lower()]
    assert [setting for setting in vars(kit.build(name).config) if f"`{setting}`" not in text] == []


@pytest.mark.parametrize("name", ["mlp", "nlc", "mamc", "mmdynamics"])
def test_the_features_are_what_the_last_layer_classifies(kit, name):
    model = kit.build(name, (4, 3, 2)).eval()
    prediction = model(random_batch(kit).views)
    last = model.network[-1] if name == "mlp" else model.classifier
    kit.same(last(prediction.features).softmax(-1), prediction.probabilities.detach())


@pytest.mark.parametrize("name", ["tmc", "etmc", "rcml", "tmdlo", "etf", "tmcek", "tuned", "rcmcl", "fuml"])
def test_hidden_adds_a_layer_of_that_width(kit, name):
    linear = {"layers": 1} if name == "fuml" else {}
    for hidden in (0, 17):
        shapes = {tuple(p.shape) for p in kit.build(name, (4, 3), hidden=hidden, **linear).heads.parameters()}
        assert {(17, 4), (5, 17)} <= shapes if hidden else (5, 4) in shapes


@pytest.mark.parametrize("name", ["tmc", "rcml", "tmdlo", "tmcek", "saeml", "rcmcl"])
@pytest.mark.parametrize("row", [[0, 0, 0, 0], [1e-42, 1e-42, 1e-42, 9], [1000, 30, 1, 1], [1e8, 0, 0, 0]])
def test_extreme_evidence_leaves_float32_finite(kit, name, row):
    evidence = torch.tensor([[row] * 2] * 2, dtype=torch.float32, requires_grad=True)
    model = kit.build(name, (1, 1), 4)
    model.evidence = lambda views: evidence
    batch = kit.batch([0, 1], classes=4)
    batch = type(batch)(batch.views, batch.labels, batch.one_hot.float(), batch.rows)
    total = sum(model.loss(batch, kit.progress(50)).values())
    assert total.isfinite()
    assert torch.autograd.grad(total, evidence)[0].isfinite().all()
    prediction = model(None)
    kit.same(prediction.probabilities.sum(-1), [1, 1], 1e-6)
    assert 0 <= prediction.uncertainty.min() <= prediction.uncertainty.max() <= 1


@pytest.mark.parametrize(
    "name", ["tmc", "etmc", "rcml", "etf", "tmcek", "tuned", "tef", "saeml", "rtmc", "rcmcl", "tmnr", "uimc"]
)
def test_kl_weight_scales_the_term_that_annealing_scales(kit, name):
    def total(epoch=1000, **settings):
        model = kit.build(name, (4, 3, 2), rows=6, **settings)
        if name == "tef":
            model = tef.Fusion(DataShape((4, 3), 5, 6), model.config, tef.Genome((0, 1), (0,))).double()
        elif name == "uimc":
            model = uimc.Network(model.shape, model.config).double()
        batch = random_batch(kit, dims=model.shape.dims)
        return sum(model.loss(batch, kit.progress(epoch, 1000)).values()).item()

    none, half, whole = (total(kl_weight=weight) for weight in (0, 0.5, 1))
    assert none < half == pytest.approx((none + whole) / 2)
    if name != "rtmc":  # It anneals over all its epochs.
        assert none == pytest.approx(total(anneal_epochs=10**15))


def test_saeml_evidence_can_fall_below_minus_one(kit):
    fused, _ = saeml.fuse(kit.tensor([[[1000, 30, 1, 1]]] * 2))
    assert fused[0].tolist() == pytest.approx([3973, -3.70, -0.25, -0.25], rel=0.02)


def test_fuml_survives_zero_logits_and_views_that_are_all_certain(kit):
    model = kit.build("fuml", (1,) * 7, 2)
    logits = torch.zeros(7, 500, 2)
    logits[:, 1:, 0] = 1
    logits[:, 1:, 1] = 1e-3 * torch.rand(7, 499) * torch.rand(499).round()
    model.heads = kit.Constant(logits.requires_grad_())
    prediction = model(None)
    assert prediction.probabilities[0].tolist() == [0.5, 0.5]
    assert prediction.uncertainty[0].item() == pytest.approx(1)
    assert prediction.uncertainty[1:].max() < 0.02
    total = sum(model.loss(kit.batch([1] * 500, classes=2), kit.progress()).values())
    assert torch.autograd.grad(total, logits)[0].isfinite().all()


class TestTMUR:
    def test_uniform_routing_averages_the_experts(self, kit):
        model, views = kit.build("tmur", (4, 3, 2), routing="uniform").eval(), random_batch(kit).views
        prediction = model(views)
        kit.same(prediction.routing_weights, np.full((6, 4), 0.25))
        kit.same(prediction.uncertainty, 5 / (model.consult(views)[0].mean(0).sum(-1) + 5))

    def test_without_the_collaborative_expert_only_views_are_routed(self, kit):
        model = kit.build("tmur", (4, 3, 2), collaborative=False)
        assert model(random_batch(kit).views).routing_weights.shape == (6, 3)

    def test_without_attention_the_router_reads_the_aligned_features(self, kit):
        shapes = {tuple(p.shape) for p in kit.build("tmur", attention=False).router.parameters()}
        assert shapes == {(64, 3 * 256), (64,), (4, 64), (4,)}

    def test_attention_feeds_only_the_router(self, kit):
        model = kit.build("tmur", (4, 3, 2))
        evidence, logits, _ = model.consult(random_batch(kit).views)
        attention = model.router[0].project.weight
        assert torch.autograd.grad(evidence.sum(), attention, retain_graph=True, allow_unused=True) == (None,)
        assert torch.autograd.grad(logits.sum(), attention)[0].any()

    def test_zero_weights_leave_only_the_evidential_terms(self, kit):
        terms = kit.build("tmur", (4, 3, 2), beta=0, gamma=0, rho=1.0001).loss(
            random_batch(kit), kit.progress()
        )
        assert {name for name, value in terms.items() if value} == {"fused", "experts"}

    def test_a_subclass_may_put_in_layers_of_its_own(self, kit):
        class Mine(tmur.TMUR):
            def __init__(self, shape, config):
                super().__init__(shape, config)
                self.experts[0].body = torch.nn.Linear(256, 256)

        model = Mine(DataShape((4, 3, 2), 5, 60), Mine.Config()).double()
        assert model(random_batch(kit, [0] * 60).views).probabilities.shape == (60, 5)

    def test_the_rate_falls_along_a_cosine(self, kit):
        [stage] = kit.build("tmur", epochs=6).stages()
        assert [stage.lr_factor(epoch) for epoch in (1, 3, 4, 5, 7)] == pytest.approx([1, 0.75, 0.5, 0.25, 0])


class TestRTMC:
    def test_rising_order_fuses_the_widest_view_last_and_reports_views_as_given(self, kit):
        logits = kit.tensor(kit.vectors("rtmc")["inputs"]["logits"])
        rising, by_hand = kit.build("rtmc", (9, 2, 5), view_order="rising"), kit.build("rtmc", (2, 5, 9))
        rising.heads, by_hand.heads = kit.Constant(logits), kit.Constant(logits[[1, 2, 0]])
        kit.same(rising(None).probabilities, by_hand(None).probabilities)
        kit.same(rising(None).view_uncertainty[[1, 2, 0]], by_hand(None).view_uncertainty)

    def test_rows_are_still_ranked_when_the_uncertainty_rounds_to_one(self, kit):
        model = kit.build("rtmc", (1, 1), 100)
        model.heads = kit.Constant(torch.tensor([-5.0, 5.0])[None, :, None].expand(2, 2, 100))
        prediction = model(None)
        assert prediction.uncertainty.tolist() == [1, 1]
        assert prediction.uncertainty_score[0] < prediction.uncertainty_score[1] < math.inf

    def test_the_warm_up_lasts_five_epochs_and_the_rate_falls_every_twenty(self, kit):
        model = kit.build("rtmc", (4, 3, 2))
        assert [bool(model.loss(random_batch(kit), kit.progress(e))["warmup"]) for e in (5, 6)] == [
            True,
            False,
        ]
        assert [model.stages()[0].lr_factor(e) for e in (1, 20, 21, 41)] == pytest.approx([1, 1, 0.1, 0.01])


class TestTUNED:
    @pytest.mark.parametrize("neighbours", [1, 4, 8, 9, 20])
    @pytest.mark.parametrize("ties", [False, True])
    def test_each_row_is_scored_as_the_last_of_a_batch_of_training_rows(
        self, kit, monkeypatch, neighbours, ties
    ):
        monkeypatch.setattr(tuned, "CPU_EDGES", 3 * 3 * 9 * 9)
        model = kit.build("tuned", (4, 3, 1), 3, 60, batch_size=10, neighbours=neighbours)
        rows, views = kit.blobs(dims=(4, 3, 1)), kit.blobs(7, (4, 3, 1), seed=1).views
        for x in (*rows.views, *views) if ties else ():
            x.round(out=x)
        model.prepare(rows)
        prediction = model.predict(views)
        for position, row in enumerate(torch.tensor(np.hstack(views))):
            batch = torch.cat([model.companions, row[None]]).split((4, 3, 1), 1)
            evidence = model.with_consensus(model.raw_evidence(batch))
            fused = tuned.view_weights(tuned.similarities(evidence), 0.7) @ evidence[:, -1]
            kit.same(prediction.view_uncertainty[:, position], 3 / (evidence[:, -1].sum(-1) + 3))
            kit.same(prediction.probabilities[position], (fused + 1) / (fused + 1).sum())

    def test_the_companions_are_distinct_training_rows(self, kit):
        model, rows = kit.build("tuned", (4, 3), 3, 60, batch_size=10), kit.blobs()
        model.prepare(rows)
        stored = np.hstack(rows.views)
        assert len({np.flatnonzero((stored == row).all(1)).item() for row in model.companions.numpy()}) == 9

    def test_identical_rows_give_a_finite_graph(self):
        distances = torch.zeros(30, 30)
        assert tuned.adjacency(distances, tuned.smallest(distances, 20)).isfinite().all()

    def test_the_dirichlet_consensus_is_uniform_on_the_simplex(self, kit):
        model, raw = kit.build("tuned", consensus="dirichlet"), torch.zeros(1, 4000, 5, dtype=torch.float64)
        noise = model.with_consensus(raw, kit.tensor(0.5))[0] / 0.5
        kit.same(noise.sum(-1), np.ones(4000))
        assert stats.kstest(noise[:, 0], stats.beta(1, 4).cdf).pvalue > 0.01
        assert not model.with_consensus(raw).any()


class TestNLC:
    @pytest.mark.parametrize(("epochs", "stages"), [(100, [20, 80]), (2, [1, 1]), (1, [1])])
    def test_epochs_are_shared_between_the_stages(self, kit, epochs, stages):
        assert [stage.epochs for stage in kit.build("nlc", epochs=epochs).stages()] == stages

    def test_batch_norm_sees_each_batch_twice_and_then_freezes(self, kit):
        model = kit.build("nlc", (4, 3), 3, 60, epochs=2, batch_size=30)
        norm = model.encoders[0][-1]
        first, second = [
            (norm.running_mean.clone(), norm.weight.detach().clone(), norm.num_batches_tracked.item())
            for _ in Trainer(model, kit.blobs()).epochs()
        ]
        assert first[2] == second[2] == 4
        assert torch.equal(first[0], second[0])
        assert not torch.equal(first[1], second[1])

    def test_features_that_were_constant_in_training_are_ignored(self, kit):
        model, rows = kit.build("nlc", (4, 3), 3, 60), kit.blobs()
        rows.views[1][:, 2] = 0
        model.prepare(rows)
        before = model.predict(rows.views).probabilities
        rows.views[1][:, 2] = 50
        kit.same(model.predict(rows.views).probabilities, before)

    def test_calibration_is_off_by_default(self, kit):
        assert not any(stage.before_epoch for stage in kit.build("nlc").stages())

    @pytest.mark.parametrize("family", ["label-noise", "pair-noise", "instance-noise"])
    def test_calibration_is_on_under_label_noise(self, kit, family):
        assert kit.build("nlc", **nlc.NLC.per_scenario[family]).stages()[1].before_epoch

    def test_the_mixup_draw_is_beta_of_one_half(self):
        torch.manual_seed(0)
        draws = [nlc.draw_mixup(torch.zeros(2))[0].item() for _ in range(2000)]
        assert stats.kstest(draws, stats.beta(0.5, 0.5).cdf).pvalue > 0.01


class TestMAMC:
    def test_near_misses_widen_a_boundary_and_far_outliers_hardly_do(self, kit):
        distance = kit.tensor([1, 1, 1, 2] + [0.01] * 19 + [10])[:, None]
        crisp, expanded = mamc.radii(distance, kit.batch([0] * 4 + [1] * 20, classes=3).one_hot)
        kit.same(crisp, [1.25, 10.19 / 20, 0])
        kit.same(expanded, [1.25 + 0.75 * math.exp(-0.18), 10.19 / 20, 0], 1e-7)
        assert (expanded >= crisp).all()

    def test_alignment_losses_equal_their_definitions_row_by_row(self, kit):
        codes, labels = np.random.default_rng(0).normal(size=(3, 6, 4)), np.array([0, 0, 0, 1, 1, 3])

        def cross_entropy(scores, true):
            return math.log(sum(map(math.exp, scores.values()))) - scores[true]

        unit = codes / np.linalg.norm(codes, axis=-1, keepdims=True)
        instances = [
            cross_entropy(dict(enumerate(unit[w] @ unit[v, i] / 0.5)), i)
            for (v, w), i in itertools.product(itertools.permutations(range(3), 2), range(6))
        ]
        kit.same(mamc.instance_loss(kit.tensor(codes), 0.5), np.mean(instances))

        distance, boundary = {}, {}
        for k in set(labels):
            distance[k] = np.sqrt(np.square(unit[0] - unit[0, labels == k].mean(0)).sum(-1) + 1e-8)
            radius = distance[k][labels == k].mean()
            beyond = np.maximum(distance[k][labels == k] - radius, 0)
            boundary[k] = np.max(radius + beyond * np.exp(-(beyond**2) / (2 * radius**2 + 1e-8)))
        prototypes = [
            cross_entropy({k: -(distance[k][i] - (k != y) * boundary[k]) / 0.2 for k in distance}, y)
            for i, y in enumerate(labels)
        ]
        kit.same(
            mamc.prototype_loss(kit.tensor(codes[0]), kit.batch(labels).one_hot, 0.2), np.mean(prototypes)
        )

    def test_the_loss_ignores_the_order_of_the_rows(self, kit):
        model, batch, order = kit.build("mamc", (4, 3, 2)).eval(), random_batch(kit), [3, 0, 5, 1, 4, 2]
        shuffled = kit.batch(batch.labels[order], [x[order] for x in batch.views])
        kit.same_total(model.loss(shuffled, kit.progress()), sum(model.loss(batch, kit.progress()).values()))

    @pytest.mark.parametrize("labels", [[0, 0, 0, 1, 1, 3], [2], [0, 1, 2, 3, 4]])
    def test_gradients_are_finite_with_absent_and_single_row_classes(self, kit, labels):
        model = kit.build("mamc", (4, 3, 2))
        sum(model.loss(random_batch(kit, labels), kit.progress()).values()).backward()
        assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


class TestBCM:
    @pytest.mark.parametrize(("classes", "bits"), [(2, 128), (127, 128), (128, 256)])
    def test_class_codes_are_hadamard_rows_half_their_bits_apart(self, classes, bits):
        codes = bcm.class_codes(classes, 128).numpy()
        assert np.array_equal(codes, linalg.hadamard(bits)[1 : classes + 1])
        assert np.array_equal((codes[:, None] != codes).sum(-1), bits // 2 * (1 - np.eye(classes)))

    @pytest.mark.parametrize("flips", [0, 31])
    def test_a_class_code_survives_flipping_under_a_quarter_of_its_bits(self, kit, flips):
        model = kit.build("bcm", (1,), 100)
        code = model.codes.clone()
        for row, rival in zip(
            code, model.codes.roll(1, 0), strict=True
        ):  # The worst case: towards one rival.
            row[(row != rival).nonzero()[:flips]] *= -1
        model.hash = lambda views: (code[None], torch.zeros_like(code)[None])
        prediction = model(None)
        assert prediction.classes.tolist() == prediction.probabilities.argmax(-1).tolist() == list(range(100))

    def test_soft_bits_break_a_tie_in_hamming_distance(self, kit):
        model = kit.build("bcm", (1,), 2, bits=4)  # The codes are (+ − + −) and (+ + − −).
        code = kit.tensor([[[1, 0.2, 0.9, -1], [1, 0.9, 0.2, -1]]])
        model.hash = lambda views: (code, torch.zeros_like(code))
        assert model(None).classes.tolist() == model(None).probabilities.argmax(-1).tolist() == [0, 1]

    @pytest.mark.parametrize("term", ["classification", "bits", "calibration"])
    def test_only_the_calibration_loss_trains_the_confidence_heads_and_it_trains_nothing_else(
        self, kit, term
    ):
        model = kit.build("bcm", (4, 3, 2), hidden=8)
        model.loss(random_batch(kit), kit.progress())[term].backward()
        trained = {name.split(".")[0] for name, p in model.named_parameters() if p.grad is not None}
        assert trained == ({"confidence_heads"} if term == "calibration" else {"trunks", "bit_heads"})
