"""Which shipped runs may stand beside the user's own."""

from collections import defaultdict
from collections.abc import Sequence

from benchmark._analysis.packed import ShippedRun
from benchmark._analysis.runs import Run
from benchmark._protocol.naming import dataset_label


def comparable(
    shipped: Sequence[ShippedRun], own: Sequence[Run], bins: int, rule: str | None
) -> tuple[list[Run], list[str]]:
    """The runs that agree with `own` on data, scenario, split, rule and bins, and why the rest do not."""
    own = sorted(own, key=lambda run: run.record.created)
    hashes = {run.record.dataset.name: run.record.dataset.content_hash for run in own}
    codes = {run.record.scenario: run.record.scenario_code for run in own}
    own_on = defaultdict(list)
    for run in own:
        if run.record.dataset.content_hash == hashes[run.record.dataset.name]:
            own_on[run.record.dataset.name].append(run)
    groups = defaultdict(list)
    for run in shipped:
        record = run.record
        has_rule = rule is None or rule in run.rules or run.failed
        data = record.dataset_label, record.dataset.content_hash, record.scenario_code
        groups[data, run.splitting, run.kept.bins, has_rule].append(run)

    kept: list[Run] = []
    left_out: dict[str, dict[str, None]] = defaultdict(dict)
    for ((_, content_hash, code), _, their_bins, has_rule), runs in groups.items():
        dataset, scenario = runs[0].record.dataset, runs[0].record.scenario
        is_one_scenario = False
        if their_bins != bins:
            reason = f"they have {their_bins} ECE bins, not {bins}"
        elif not has_rule:
            reason = f"they lack the selection rule {rule}"
        elif hashes.get(dataset.name, content_hash) != content_hash:
            reason = "your copy of the data differs"
        elif codes.get(scenario, code) != code:
            reason, is_one_scenario = "your runs have another version of the scenario", True
        else:
            reason = _split_conflict(runs, own_on[dataset.name], own)
        if reason:
            left_out[reason][dataset_label(dataset.title, scenario if is_one_scenario else "")] = None
        else:
            kept += runs
    return kept, [
        f"Shipped runs on {', '.join(titles)} are left out: {why}." for why, titles in left_out.items()
    ]


def _split_conflict(shipped: Sequence[Run], own: Sequence[Run], elsewhere: Sequence[Run]) -> str:
    """Why runs of one dataset and one kind of split were not tested on the user's rows, if so.

    Where the user has no run, their drawn splits `elsewhere` decide. A stored split goes with random ones.
    """
    splitting = shipped[0].splitting
    if not own:
        own = [run for run in elsewhere if run.splitting[0] != "given"]
        splitting = ("random", 1) if splitting[0] == "given" else splitting
    if not own:
        return ""
    first = shipped[0].record
    alike = [run for run in own if run.splitting == splitting]
    if not alike:
        return "your runs split the data in another way"
    if {run.record.seed for run in alike}.isdisjoint(run.record.seed for run in shipped):
        return "your runs share no seed with them, and so no split"
    theirs = {(run.record.seed, run.record.fold): run.split_hash for run in shipped if not run.failed}
    mine = {
        (run.record.seed, run.record.fold): run
        for run in alike
        if run.record.dataset_label == first.dataset_label and not (run.failed or run.damaged)
    }
    if any(mine[key].split_hash not in ("", theirs[key]) for key in mine.keys() & theirs.keys()):
        return "the same seed gave your runs other test rows"
    return ""
