"""What an earlier release stored for a built-in method whose version then is now chosen by a setting.

It is read as the present method with that setting, so it keeps its label and is not trained again.
"""

from dataclasses import replace
from typing import TypeVar

from benchmark._plugins import built_in
from benchmark._store.record import Announcement, Request

R = TypeVar("R", bound=Request)


def as_present(method: str, code: str) -> tuple[str, dict[str, int]]:
    """The code and the further settings that stand today for what `code` stood for."""
    codes = built_in.kept_versions(method)
    return (codes[-1], {"version": codes.index(code) + 1}) if code in codes[:-1] else (code, {})


def updated_run(run: R) -> R:
    code, settings = as_present(run.method.name, run.method.code)
    if not settings:
        return run
    return replace(
        run,
        method=replace(run.method, code=code),
        config=run.config | settings,
        settings=run.settings | settings,
        defaults=run.defaults | {"version": len(built_in.kept_versions(run.method.name))},
    )


def updated_announcement(announcement: Announcement) -> Announcement:
    code, settings = as_present(announcement.method, announcement.code)
    return replace(announcement, code=code, settings=announcement.settings | settings)
