"""From the JSON of any release to today's records."""

from typing import Any

from benchmark._store.record import Announcement, Record, from_json, record_from_json
from benchmark._store.superseded import updated_announcement, updated_run


def record(value: Any) -> Record:
    return updated_run(record_from_json(value))


def announcement(value: Any) -> Announcement:
    return updated_announcement(from_json(Announcement, value))
