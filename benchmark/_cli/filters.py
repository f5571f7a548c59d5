"""The options that narrow stored results, which `report`, `export` and `curves` share."""

from typing import TYPE_CHECKING

import click

from benchmark._analysis.catalog import DEFAULT_BINS
from benchmark._cli.options import combine, results_option
from benchmark._errors import BenchError
from benchmark._protocol.naming import split_names

if TYPE_CHECKING:
    from benchmark._analysis.filters import Filters

narrowing_options = combine(
    results_option,
    click.option("--methods", metavar="NAMES", help="Only these methods, or rows such as 'mine[lr=0.1]'."),
    click.option("--datasets", metavar="NAMES", help="Only these datasets: names, paths or 'uci[clean]'."),
    click.option("--scenarios", metavar="NAMES", help="Only these scenarios; clean names the plain one."),
    click.option("--seeds", metavar="SEEDS", help="Only these seeds."),
    click.option("--epochs", type=click.IntRange(min=1), help="Only runs of this many epochs."),
)

filter_options = combine(
    narrowing_options,
    click.option(
        "--bins",
        type=click.IntRange(1, 1000),
        default=DEFAULT_BINS,
        show_default=True,
        help="Bins of the ECEs.",
    ),
)


def filters_of(
    methods: str | None, datasets: str | None, seeds: str | None, epochs: int | None, scenarios: str | None
) -> "Filters":
    from benchmark._analysis.filters import Filters

    try:
        numbers = [int(seed) for seed in split_names(seeds)]
    except ValueError:
        raise BenchError(f"--seeds {seeds}: give whole numbers, such as 3407,7") from None
    return Filters(split_names(methods), split_names(datasets), numbers, epochs, split_names(scenarios))
