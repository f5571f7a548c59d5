"""From one item of any spec, a user's or one that we ship, to its tables or figures."""

from collections.abc import Iterator

from benchmark._report.document import Output
from benchmark._report.scope import Scope
from benchmark._report.spec.expanding import expanded
from benchmark._report.spec.schema import Item, TableSpec
from benchmark._report.spec.tabulating import tabulate
from benchmark._report.spec.topic import Cast, NothingStored, Topic


def built(item: Item, scope: Scope, cast: Cast | None = None) -> list[Output]:
    return [output for _, output in with_topics(item, scope, cast)]


def with_topics(item: Item, scope: Scope, cast: Cast | None = None) -> Iterator[tuple[Topic, Output]]:
    for each in expanded(item, scope):
        try:
            topic = Topic(each, scope, cast or Cast())
            if isinstance(each, TableSpec):
                yield topic, tabulate(topic, each)
            else:
                from benchmark._report.spec.plotting import plot  # Matplotlib is slow to import.

                yield topic, plot(topic, each)
        except NothingStored:
            if not item.only_stored:
                raise
