"""Items with damage done to them, under keys by which their features can be cached."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmark._encode import media
from benchmark._encode.features import contents
from benchmark._encode.items import Item, text_item
from benchmark._files import digest


class Unsteady(Exception):
    """A change gave two results for one item."""


def by_name(item: Item, change: Callable[[Any], Any], name: str) -> Item:
    """For a change that `name` fully describes. The file is not read until its features are needed."""
    return replace(item, digest=digest([item.digest, name], 64), change=change)


def by_result(item: Item, change: Callable[[Any], Any], side: int) -> Item:
    """For a change that may depend on anything. It is made now, and again if its features are needed."""
    (content,) = contents([item], side)
    if item.kind == "text":
        return text_item(change(content))
    before, after = media.fingerprint(content), media.fingerprint(change(content))

    def repeated(content: Any) -> Any:
        if media.fingerprint(changed := change(content)) != after:
            raise Unsteady
        return changed

    return item if after == before else replace(item, digest=after, change=repeated)


def checked(kind: str, content: Any, side: int) -> Any:
    """What a condition returned, as an encoder takes it. `Unusable` says what else it is."""
    found = "None" if content is None else f"a {type(content).__name__}"
    if kind == "text":
        if not isinstance(content, str):
            raise media.Unusable(f"is {found}: return a str")
        return text_item(content).source
    if kind == "image":
        if not isinstance(content, media.library("PIL.Image").Image):
            raise media.Unusable(f"is {found}: return a PIL image, as Image.fromarray makes one")
        return media.as_picture(content, side)
    if not (isinstance(content, np.ndarray) and content.ndim == 1 and content.dtype.kind == "f"):
        found = f"{content.dtype} {list(content.shape)}" if isinstance(content, np.ndarray) else found
        raise media.Unusable(f"is {found}: return float samples, in a NumPy array with one axis")
    if len(content) > media.MAX_SECONDS * media.RATE:
        raise media.Unusable(f"lasts longer than the limit of {media.MAX_SECONDS} s")
    return media.as_sound(content)
