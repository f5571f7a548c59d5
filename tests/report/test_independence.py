"""The reporter serves any paper."""

import re

from support import ROOT

from benchmark._data import cards
from benchmark._plugins import built_in

# These names are also plain words: a tuned row, printed digits, a PDF file.
_WORDS = {"tuned", "digits", "leaves", "pdf"}


def test_the_reporter_names_no_method_and_no_dataset():
    names = {*built_in.modules("method"), *cards(), *(card.title.lower() for card in cards().values())}
    assert {"tmur", "handwritten"} <= names
    anywhere = re.compile(rf"\b({'|'.join(map(re.escape, names - _WORDS))})\b(?!-bench)", re.IGNORECASE)
    as_title = re.compile(r"\b(TUNED|\"Digits\"|\"Leaves\")")
    files = [path for path in (ROOT / "benchmark" / "_report").rglob("*.*") if path.suffix != ".pyc"]
    texts = {path.name: path.read_text(encoding="utf-8") for path in files}
    assert len(texts) > 20
    assert {
        name: found
        for name, text in texts.items()
        if (found := anywhere.findall(text) + as_title.findall(text))
    } == {}
