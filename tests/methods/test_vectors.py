"""Known answers, from each method's official code or its paper's equations, through `loss` and `forward`."""

import numpy as np
import pytest
import torch

from benchmark import DataShape, Trainer, TrainingRows
from benchmark.methods import etf, fuml, nlc, rcmcl, rtmc, saeml, tef, tmcek, tuned


def test_tmc(kit):
    vector = kit.vectors("tmc")
    given = vector["inputs"]
    model, evidence = kit.with_evidence("tmc", given["evidence"])
    kit.same_opinion(model(None), vector["outputs"])
    for case in vector["cases"]:
        terms = model.loss(kit.batch(given["labels"]), kit.progress(case["epoch"]))
        kit.same(terms["views"], sum(case["view_loss"]))
        kit.same(terms["fused"], case["fused_loss"])
        kit.same_total(terms, case["total_loss"], evidence, case["grad_total_wrt_evidence"])


def test_etmc_from_features(kit):
    given, expected = kit.vectors("etmc")["two_views"].values()
    model = kit.build("etmc", (3, 3), anneal_epochs=given["anneal_epochs"])
    for network, weight, bias in zip(model.heads.networks, given["weight"], given["bias"], strict=True):
        kit.load(network[0], weight, bias)
    views = list(kit.tensor(given["features"]))
    kit.same(model.evidence(views), expected["branch_evidence"])
    kit.same_opinion(model(views), expected)
    assert len(model(views).view_uncertainty) == 2
    terms = model.loss(kit.batch(given["labels"], views), kit.progress(given["epoch"]))
    kit.same(terms["views"], sum(expected["branch_loss"]))
    kit.same_total(terms, expected["total_loss"])


def test_etmc_from_evidence(kit):
    given, expected = kit.vectors("etmc")["three_views"].values()
    model, evidence = kit.with_evidence("etmc", given["branch_evidence"])
    kit.same_opinion(model(None), expected)
    terms = model.loss(kit.batch(given["labels"]), kit.progress(given["epoch"]))
    kit.same(terms["fused"], expected["fused_loss"])
    kit.same_total(terms, expected["total_loss"], evidence, expected["grad_total_wrt_branch_evidence"])


def test_rcml(kit):
    vector = kit.vectors("rcml")
    given = vector["inputs"]
    model, evidence = kit.with_evidence("rcml", given["evidence"])
    kit.same_opinion(model(None), vector["outputs"])
    for case in vector["cases"]:
        terms = model.loss(kit.batch(given["labels"]), kit.progress(case["epoch"]))
        kit.same(terms["accuracy"], np.mean([*case["view_loss"], case["fused_loss"]]))
        kit.same(terms["conflict"], case["conflict_loss"])
        kit.same_total(terms, case["total_loss"], evidence, case["grad_total_wrt_evidence"])


def test_tmur(kit):
    vector = kit.vectors("tmur")
    given = vector["inputs"]
    outputs = (
        kit.tensor(given["expert_evidence"]),
        kit.tensor(given["router_logits"]),
        kit.tensor(given["private_hidden"]).transpose(0, 1),
    )
    for case in vector["cases"]:
        settings = {name: case[name] for name in ("tau", "rho", "beta", "gamma")}
        model = kit.build("tmur", expert_weight=case["lambda"], **settings)
        model.consult = lambda views: outputs
        prediction = model([None] * 3)
        kit.same_opinion(prediction, case)
        kit.same(prediction.routing_weights, case["routing_weights"])
        terms = model.loss(kit.batch(given["labels"]), kit.progress())
        kit.same(terms["fused"], case["fused_loss"])
        kit.same(terms["experts"], case["lambda"] * case["view_loss"])
        kit.same(terms["balance"], case["beta"] * case["balance_loss"])
        kit.same(terms["diversity"], case["gamma"] * case["diversity_loss"])
        kit.same_total(terms, case["total_loss"])


def test_tmdlo(kit):
    given, expected = kit.vectors("tmdlo").values()
    model, evidence = kit.with_evidence("tmdlo", given["evidence"])
    kit.same_opinion(model(None), expected)
    terms = model.loss(kit.batch(given["labels"]), kit.progress())
    kit.same_total(terms, expected["total_loss"], evidence, expected["grad_total_wrt_evidence"])
    for row, label in enumerate(given["labels"]):
        model, _ = kit.with_evidence("tmdlo", evidence[:, [row]].tolist(), consistency_weight=1)
        terms = model.loss(kit.batch([label]), kit.progress())
        kit.same(terms["fit"], expected["fit_loss_per_sample"][row])
        kit.same(terms["consistency"], expected["consistency_loss_per_sample"][row])


def etf_with_given_weights(kit, given, **settings):
    model = kit.build("etf", (3, 2, 2), **settings)
    for branch, (network, trust) in enumerate(zip(model.heads.networks, model.trust_heads, strict=True)):
        kit.load(network[0], given["evidence_weight"][branch], given["evidence_bias"][branch])
        kit.load(trust.matrix, np.swapaxes(given["trust_weight"][branch], 1, 2))
        trust.bias.data = kit.tensor(given["trust_bias"][branch])
    return model, [kit.tensor(x) for x in given["features"]]


def test_etf(kit):
    given, expected, _ = kit.vectors("etf").values()
    model, views = etf_with_given_weights(kit, given)
    evidence, trust_evidence = model.assess(views)
    kit.same(evidence, expected["branch_evidence"])
    kit.same(trust_evidence, expected["trust_evidence"])
    kit.same(etf.discount(evidence, trust_evidence), expected["discounted_evidence"])
    certainty = 1 - 5 / (np.sum(expected["branch_evidence"], -1) + 5)
    kit.same_opinion(model(views), expected | {"view_uncertainty": (1 - expected["trust"] * certainty)[:3]})

    step = kit.batch(given["labels"], views), kit.progress(given["epoch"])
    kit.same_total(model.warmup_loss(*step), expected["warmup_loss"])
    kit.same_total(model.branch_loss(*step), expected["branch_loss"])
    terms = model.loss(*step)
    for branch, (network, trust) in enumerate(zip(model.heads.networks, model.trust_heads, strict=True)):
        for bias, kind in ((network[0].bias, "evidence"), (trust.bias, "trust")):
            gradient = expected[f"grad_fused_loss_wrt_{kind}_bias"][branch]
            kit.same_total(terms, expected["fused_loss"], bias, gradient)


def test_etf_schedule_through_the_engine(kit):
    given, _, schedule = kit.vectors("etf").values()
    settings = {"lr": schedule["evidence_lr"], "trust_lr": schedule["trust_lr"], "epochs": 3}
    model, views = etf_with_given_weights(kit, given, **settings)
    rows = TrainingRows(tuple(x.numpy() for x in views), np.array(given["labels"]), seed=0)
    ends = np.cumsum(schedule["epochs_per_stage"]).tolist()
    expected = dict(zip(ends, schedule["fused_evidence_after_stage"], strict=True))
    for epoch in Trainer(model, rows).epochs():
        if epoch in expected:
            kit.same_opinion(model.predict(rows.views), {"fused_evidence": expected.pop(epoch)})
    assert not expected


def test_fuml(kit):
    given, expected, train, test = kit.vectors("fuml").values()
    model, logits = kit.build("fuml"), kit.leaf(given["logits"])
    model.heads = kit.Constant(logits)
    batch, memberships = kit.batch(given["labels"]), fuml.membership(logits)
    kit.same(memberships, expected["view_membership"])
    kit.same(fuml.conflict(memberships), expected["view_conflict"])
    for case, rule in (
        (train, lambda m: fuml.training_credibility(m, batch.one_hot)),
        (test, fuml.credibility),
    ):
        kit.same(rule(memberships), case["view_credibility"])
        kit.same(fuml.uncertainty(rule(memberships)), case["view_uncertainty"])
        fused = fuml.fuse(memberships, kit.tensor(case["view_uncertainty"]))
        kit.same(fused, case["fused_membership"])
        kit.same(rule(fused), case["fused_credibility"])
        kit.same(fuml.uncertainty(rule(fused)), case["fused_uncertainty"])

    terms = model.loss(batch, kit.progress())
    kit.same(terms["views"], sum(train["view_loss"]))
    kit.same_total(terms, train["total_loss"], logits, train["grad_total_wrt_logits"])
    prediction, fused = model(None), np.array(test["fused_membership"])
    kit.same(prediction.probabilities, fused / fused.sum(-1, keepdims=True))
    kit.same(prediction.uncertainty, test["fused_uncertainty"])
    kit.same(prediction.view_uncertainty, test["view_uncertainty"])
    kit.same(prediction.classes, test["prediction"])
    kit.same(prediction.view_probabilities[1, -1], [0.2] * 5)  # This row's logits are all negative.


@pytest.mark.parametrize("case", ["three_views_epoch_10", "two_views_epoch_80"])
def test_tmcek(kit, case):
    given, expected = kit.vectors("tmcek")[case].values()
    model, evidence = kit.with_evidence("tmcek", given["evidence"])
    kit.same(tmcek.prior_weight(evidence)[..., 0], expected["view_prior_d"])
    prior = np.array(expected["fused_prior_d"])
    alpha = expected["fused_evidence"] + prior[:, None]
    prediction = model(None)
    kit.same(prediction.probabilities, alpha / alpha.sum(-1, keepdims=True))
    kit.same(prediction.uncertainty, 5 * prior / alpha.sum(-1))
    view_mass = 5 * np.array(expected["view_prior_d"])
    kit.same(prediction.view_uncertainty, view_mass / (view_mass + np.sum(given["evidence"], -1)))
    terms = model.loss(kit.batch(given["labels"]), kit.progress(given["epoch"]))
    kit.same(terms["accuracy"], np.mean([*expected["loss_acc_views"], expected["loss_acc_fused"]]))
    kit.same(terms["conflict"], 0.4 * expected["loss_conflict"])
    kit.same(terms["similarity"], 0.6 * expected["loss_similarity"])
    kit.same_total(terms, expected["loss_total"], evidence, expected["grad_total_wrt_evidence"])


@pytest.mark.parametrize("case", ["fusion_three_views", "fusion_four_views_pruned", "fusion_two_views"])
def test_tuned_fusion(kit, case):
    given, expected = kit.vectors("tuned")[case].values()
    evidence = kit.leaf(given["evidence"])
    model = kit.build("tuned", (1,) * len(evidence))
    model.raw_evidence, model.with_consensus = lambda views: evidence, lambda raw, strength: raw
    kit.same(tuned_fusion(evidence), expected["fused_evidence"])
    terms = model.loss(kit.batch(given["labels"]), kit.progress(given["epoch"]))
    kit.same(terms["accuracy"], np.mean([*expected["loss_acc_views"], expected["loss_acc_fused"]]))
    kit.same(terms["consistency"], expected["loss_consistency"])
    kit.same_total(terms, expected["loss_total"], evidence, expected["grad_total_wrt_evidence"])


def tuned_fusion(evidence):
    return torch.einsum("v,vrk->rk", tuned.view_weights(tuned.similarities(evidence), 0.7), evidence)


def test_tuned_network(kit, monkeypatch):
    given, expected = kit.vectors("tuned")["network"].values()
    model = kit.build("tuned", (3, 2, 4), rows=6, batch_size=6, neighbours=given["neighbours"])
    for name, layers in {
        "head": [network[0] for network in model.heads.networks],
        "gcn1": [branch.first for branch in model.graph_branches],
        "gcn2": [branch.second for branch in model.graph_branches],
    }.items():
        for layer, weight, bias in zip(layers, given[f"{name}_weight"], given[f"{name}_bias"], strict=True):
            kit.load(layer, weight, bias)
    for parameter, name in ((model.mixing, "theta"), (model.noise_mean, "mu"), (model.noise_scale, "sigma")):
        parameter.data = kit.tensor(given[name])
    views = [kit.tensor(x) for x in given["features"]]
    distances = tuned.distances_among(views)
    kit.same(
        tuned.adjacency(distances, tuned.smallest(distances, given["neighbours"])), expected["adjacency"]
    )
    raw = model.raw_evidence(views)
    kit.same(raw, expected["raw_evidence"])

    monkeypatch.setattr(torch, "randn_like", lambda like: kit.tensor(given["noise"]))
    for phase, strength in (("train", kit.tensor(given["noise_scale"])), ("test", None)):
        evidence = model.with_consensus(raw, strength)
        kit.same(evidence, expected[f"{phase}_view_evidence"])
        kit.same(tuned_fusion(evidence), expected[f"{phase}_fused_evidence"])

    model.companions.copy_(torch.cat(views, -1)[given["reference_rows"]])
    prediction = model.predict([np.array(x) for x in given["query_features"]])
    kit.same_opinion(prediction, {"fused_evidence": expected["query_fused_evidence"]})


def tef_fusion(kit, dims, genome, **settings):
    return tef.Fusion(DataShape(dims, 5, 4), kit.build("tef", **settings).config, genome).double()


def test_tef_loss(kit):
    given, expected = kit.vectors("tef")["three_views_epoch_5"].values()
    evidence = kit.leaf([*given["evidence"], given["pseudo_evidence"]])
    for folds, name in ((1, "fused_alpha_pseudo_once"), (2, "fused_alpha")):
        model = tef_fusion(kit, (1, 1, 1), tef.Genome((0,), ()), pseudo_view_folds=folds)
        model.evidence = lambda inputs: evidence
        kit.same(model.fuse(evidence) + 1, expected[name])
        kit.same_opinion(model(None), {"fused_evidence": np.array(expected[name]) - 1})
    terms = model.loss(kit.batch(given["labels"], [torch.zeros(4, 1)]), kit.progress(given["epoch"] + 1))
    kit.same(terms["views"], sum(expected["loss_views"]))
    kit.same(terms["pseudo_view"], expected["loss_pseudo"])
    gradient = [*expected["grad_total_wrt_evidence"], expected["grad_total_wrt_pseudo_evidence"]]
    kit.same_total(terms, expected["loss_total"], evidence, gradient)


def test_tef_chain(kit):
    given, expected = kit.vectors("tef")["seven_views_identity_layers"].values()
    model = tef_fusion(kit, (5,) * 7, tef.Genome(given["genome_views"], given["genome_operators"]))
    model.pseudo_head = torch.nn.Identity()
    for networks in (model.heads, model.chain.leaves):
        for position in range(len(networks)):
            networks[position] = torch.nn.Identity()
    inputs = [*kit.tensor(given["logits"]), torch.zeros(4, 0)]
    kit.same(model.evidence(inputs)[-1] + 1, expected["pseudo_alpha"])
    kit.same(model.fuse(model.evidence(inputs)) + 1, expected["fused_alpha"])
    terms = model.loss(kit.batch(given["labels"], inputs), kit.progress(given["epoch"] + 1))
    kit.same_total(terms, expected["loss_total"])


@pytest.mark.parametrize("case", ["three_views_epoch_4", "two_views_epoch_30", "five_views_epoch_30"])
def test_saeml(kit, case):
    given, expected = kit.vectors("saeml")[case].values()
    model, evidence = kit.with_evidence("saeml", given["evidence"])
    batch = kit.batch(given["labels"])
    fused, class_uncertainty = saeml.fuse(evidence)
    kit.same(fused, expected["fused_evidence"])
    kit.same(class_uncertainty, expected["class_uncertainty"])
    kit.same_opinion(model(None), {"fused_evidence": np.maximum(expected["fused_evidence"], 0)})
    for term, name in zip(saeml.fisher_terms(fused + 1, batch.one_hot), ("err", "var", "det"), strict=True):
        kit.same(term.mean() / 3, expected[f"fused_{name}_over_3"])
    kit.same(saeml.kl_to_target(fused + 1, batch.one_hot).mean(), expected["fused_kl"])
    terms = model.loss(batch, kit.progress(given["epoch"]))
    kit.same_total(terms, expected["loss_total"], evidence, expected["grad_total_wrt_evidence"])


def test_rtmc(kit):
    given, expected, cases = kit.vectors("rtmc").values()
    model, logits = kit.build("rtmc"), kit.leaf(given["logits"])
    model.heads = kit.Constant(logits)
    scores, fused = model.consult(None)
    for prefix, opinion in (("view", rtmc.Opinion(scores)), ("fused", fused)):
        for name in ("plausibility", "belief", "ignorance", "uncertainty"):
            kit.same(getattr(opinion, name).squeeze(-1), expected[f"{prefix}_{name}"])
    kit.same(fused.confusion.squeeze(-1), expected["fused_confusion"])

    prediction, belief = model(None), np.array(expected["fused_belief"])
    kit.same(prediction.probabilities, belief / belief.sum(-1, keepdims=True))
    kit.same(prediction.uncertainty, expected["fused_uncertainty"])
    kit.same(prediction.view_uncertainty, expected["view_uncertainty"])
    kit.same(prediction.uncertainty_score, -np.log(belief.sum(-1)))
    kit.same(prediction.classes, expected["prediction"])
    for name in ("ignorance", "confusion"):
        kit.same(prediction.diagnostics[name], expected[f"resquashed_{name}"])

    for case in cases:
        terms = model.loss(kit.batch(given["labels"]), kit.progress(case["epoch"] + 1, given["total_epochs"]))
        kit.same(terms["warmup"], sum(case["warmup_term"]))
        kit.same(terms["fit"], sum(case["fit_term"]))
        kit.same(terms["plausibility"], given["lambda"] * sum(case["plausibility_term"]))
        kit.same(terms["kl"], sum(case["annealed_kl_term"]))
        kit.same(terms["confusion"], case["weighted_confusion_loss"])
        kit.same_total(terms, case["total_loss"], logits, case["grad_total_wrt_logits"])


def test_rcmcl(kit):
    given, expected, cases = kit.vectors("rcmcl").values()
    model, evidence = kit.with_evidence("rcmcl", given["evidence"])
    batch, dissonance = kit.batch(given["labels"]), rcmcl.dissonance(evidence)
    kit.same_opinion(model(None), expected)
    kit.same(dissonance, expected["view_dissonance"])
    kit.same(rcmcl.decompose(evidence)[0], expected["consistent_evidence"])
    kit.same(rcmcl.decompose(evidence)[1], expected["complementary_evidence"])
    kit.same(rcmcl.gradient_penalty(evidence, dissonance, batch.one_hot), expected["view_gradient_penalty"])
    kit.same(rcmcl.pair_contrast(evidence, dissonance), expected["pair_contrast_loss"])
    for case in cases:
        terms = model.loss(batch, kit.progress(case["epoch"]))
        kit.same(terms["views"], sum(expected["view_fit"]) + sum(case["view_annealed_kl"]))
        kit.same(terms["consistent"], expected["consistent_fit"] + case["consistent_annealed_kl"])
        kit.same(terms["complementary"], expected["complementary_fit"])
        kit.same(terms["vacuity"], given["theta"] * expected["vacuity_loss"])
        kit.same(terms["class_contrast"], given["zeta"] * expected["class_contrast_loss"])
        kit.same_total(terms, case["total_loss"], evidence, case["grad_total_wrt_evidence"])


@pytest.mark.parametrize("calibrate_labels", [False, True])
def test_nlc_training_step(kit, monkeypatch, calibrate_labels):
    given, expected = kit.vectors("nlc")["training_step"].values()
    model, codes = (
        kit.build("nlc", (3, 2, 4), calibrate_labels=calibrate_labels),
        kit.leaf(given["view_codes"]),
    )
    model.encoders = kit.Constant(codes)
    kit.load(model.classifier, given["classifier_weight"], given["classifier_bias"])
    draws = kit.tensor(given["beta_draw"]), torch.tensor(given["permutation"])
    monkeypatch.setattr(nlc, "draw_mixup", lambda like: draws)
    views, labels = [kit.tensor(x) for x in given["features"]], given["labels"]
    if calibrate_labels:  # The stored labels must be used, and the batch's ignored.
        model.labels.copy_(torch.tensor(labels))
        labels = [0] * len(labels)

    terms = model.loss(kit.batch(labels, views), kit.progress())
    for mixed, wanted in zip(model.encoders.inputs, expected["mixed_features"], strict=True):
        kit.same(mixed, wanted)
    kit.same(model(views).probabilities, kit.tensor(expected["logits"]).softmax(-1))
    kit.same(nlc.ranking_loss(codes), expected["loss_rank_pairs"])
    kit.same(terms["cross_entropy"], expected["loss_ce"])
    kit.same(terms["prior"], given["alpha"] * expected["loss_prior"])
    kit.same_total(terms, expected["loss_total"], codes, expected["grad_total_wrt_view_codes"])


@pytest.mark.parametrize("neighbours", [3, 14])
def test_nlc_label_calibration(kit, monkeypatch, neighbours):
    given, expected = kit.vectors("nlc")["label_calibration"].values()
    codes, logits, labels = kit.tensor(given["fused_codes"]), kit.tensor(given["logits"]), given["labels"]
    monkeypatch.setattr(nlc, "CALIBRATION_ROWS", 4)
    scores = nlc.clean_scores(codes, nlc.label_agreement(logits.softmax(-1)), torch.tensor(labels), 3)
    kit.same(scores, expected["clean_score"])

    model = kit.build("nlc", (3, 3), 3, 15, calibrate_labels=True, neighbours=neighbours)
    model.encode, model.classify = torch.stack, lambda codes: logits
    model.labels.copy_(torch.tensor(labels))
    model.stages()[1].before_epoch(kit.batch(labels, [codes, codes], classes=3))
    too_few_trusted = neighbours > given["neighbours"]
    assert model.labels.tolist() == (labels if too_few_trusted else expected["new_labels"])
    assert labels != expected["new_labels"]
