"""BibTeX entries for methods and datasets. A field that their citations do not give is left out."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmark import _data
from benchmark._analysis.results import Results
from benchmark._data.cards import Citation
from benchmark._files import safe_name
from benchmark._report.render.latex import escaped
from benchmark._report.render.plain_text import one_line

# "Surname, Surname et al. The Title. Venue 2025.", or "The Title. arXiv:2501.00001, 2025."
_CITATION = re.compile(
    r"(?:(?P<authors>[^\W\d_][\w'’-]+(?:, [^\W\d_][\w'’-]+)*)(?P<others> et al)?\. )?"
    r"(?P<title>(?:(?!\. ).)+)\. (?P<venue>(?:(?!\. ).)+?),? (?P<year>(?:19|20)\d\d)\.?"
)


def cite(keys: Sequence[str]) -> str:
    return rf"~\cite{{{','.join(keys)}}}" if keys else ""


def method_keys(results: Results, method: str) -> list[str]:
    """The key of the method's paper. A description, as a mere point of reference has, is nothing to cite."""
    return [
        safe_name(work.key)
        for work in _method_works(results, method)
        if work.year or re.search(r"\d{4}", work.note)
    ]


def dataset_keys(results: Results, dataset: str) -> list[str]:
    return [safe_name(work.key) for work in _dataset_works(results, dataset)]


def bibliography(results: Results, methods: Iterable[str], datasets: Iterable[str]) -> str:
    found = [(name, _method_works(results, name)) for name in methods]
    found += [(name, _dataset_works(results, name)) for name in datasets]
    blocks = ["% Made by bench report. It holds only the facts that tmur-bench has on record."]
    written: set[str] = set()
    for name, works in found:
        entries = [_entry(work) for work in works if work.key not in written]
        written |= {work.key for work in works}
        shown = one_line(name).replace("@", " at ")  # BibTeX starts an entry at any @, even after a %.
        blocks.append("\n".join([f"% {shown}" if works else f"% {shown}: no source is on record.", *entries]))
    return "\n\n".join(blocks) + "\n"


def _method_works(results: Results, method: str) -> Sequence[Citation]:
    info = results.methods.get(method)
    if not (info and (text := " ".join(info.citation.split()))):
        return []
    parts = _CITATION.fullmatch(text)
    if not parts:
        return [Citation(method, (), title=info.title, note=text.rstrip("."))]
    authors = parts["authors"].split(", ") if parts["authors"] else []
    if parts["others"]:
        authors.append("others")
    return [Citation(method, tuple(authors), int(parts["year"]), parts["title"], parts["venue"])]


def _dataset_works(results: Results, dataset: str) -> Sequence[Citation]:
    info = results.datasets.get(dataset)
    card = _data.card_at(Path(info.location)) if info and info.location else _data.cards().get(dataset)
    if card is None:
        return ()
    credit = [Citation(dataset, (), title=card.title, note=card.credit.rstrip("."))]
    return card.citations or (credit if card.credit else ())


def _entry(work: Citation) -> str:
    fields = {
        "author": " and ".join(map(_text, work.authors)),
        "key": "" if work.authors else _text(work.title or work.key),  # What it is sorted by.
        "title": work.title and f"{{{_text(work.title)}}}",
        "howpublished": _text(work.venue),
        "year": str(work.year or ""),
        "note": _text(work.note),
    }
    lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
    return "\n".join([f"@misc{{{safe_name(work.key)},", *lines, "}"])


def _text(text: str) -> str:
    """BibTeX counts even escaped braces, and keeps an accent whole only inside a group."""
    latex = escaped(text).replace(r"\{", r"\ensuremath{\lbrace}").replace(r"\}", r"\ensuremath{\rbrace}")
    return re.sub(r"\\[`'^~=u.\"rHvc]\{[A-Za-z]\}", r"{\g<0>}", latex)
