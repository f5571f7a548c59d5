"""The metrics by name: how each is called, printed and ranked."""

from dataclasses import dataclass

from benchmark._errors import unknown

DEFAULT_BINS = 15
CLEAN = "clean"


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    better: int  # 1 if higher is better, -1 if lower is, 0 if neither.
    digits: int = 2
    about: str = ""  # For captions. It may use {bins}.


_BY_UNCERTAINTY = "Rows are ranked by uncertainty, or by 1 − confidence where a method has none."

METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "Accuracy (%)", 1),
        Metric("u_ece", "U-ECE (%)", -1, about="Confidence is 1 − u, in {bins} equal-width bins."),
        Metric(
            "prob_ece",
            "Prob-ECE (%)",
            -1,
            about="Confidence is the largest probability, in {bins} equal-width bins.",
        ),
        Metric("mean_uncertainty", "Mean uncertainty", 0, 3),
        Metric("macro_f1", "Macro F1 (%)", 1),
        Metric("weighted_f1", "Weighted F1 (%)", 1),
        Metric("balanced_accuracy", "Balanced accuracy (%)", 1),
        Metric("roc_auc", "Class ROC-AUC (%)", 1, about="One class against the rest, averaged over classes."),
        Metric("log_loss", "Log-loss", -1, 3),
        Metric("brier", "Brier score", -1, 3, "Summed over classes."),
        Metric("aurc", "AURC (%)", -1, about=f"The area under the risk-coverage curve. {_BY_UNCERTAINTY}"),
        Metric(
            "error_auroc",
            "Error-detection AUROC (%)",
            1,
            about=f"{_BY_UNCERTAINTY} A seed without any error has no value.",
        ),
        Metric(
            "corruption_auroc",
            "Corruption-detection AUROC (%)",
            1,
            about=f"Corrupted rows against clean ones. {_BY_UNCERTAINTY}",
        ),
        Metric(
            "seconds",
            "Training time (s)",
            0,
            1,
            "A seed's share of its stack's training time, which depends on the machine and its load.",
        ),
        Metric("parameters", "Parameter count", 0, 0),
    )
}


def metric_named(name: str) -> Metric:
    key = name.strip().lower().replace("-", "_")
    if key not in METRICS:
        raise unknown("metric", name, METRICS)
    return METRICS[key]
