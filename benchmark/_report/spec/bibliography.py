"""BibTeX entries for methods and datasets. A field that their citations do not give is left out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark import _data
from benchmark._analysis.results import Results
from benchmark._data.cards import Citation
from benchmark._files import safe_name
from benchmark._report.render.latex import escaped
from benchmark._report.render.plain_text import one_line

_NAME = r"(?:[^\W\d_]\.[ -]?)*[^\W\d_][\w'’-]+(?: [^\W\d_][\w'’-]+){0,2}?"
# "Name, Name et al. The Title. Venue 2025, 39(20), 1–9, doi:10.1/x.", or "The Title. arXiv:2501.00001, 2025."
_CITATION = re.compile(
    rf"(?:(?P<authors>{_NAME}(?:, {_NAME})*)(?P<others> et al)?\. )?"
    r"(?P<title>(?:(?!\. ).)+)\. (?P<venue>(?:(?!\. ).)+?),? (?P<year>(?:19|20)\d\d)"
    r"(?:, (?P<volume>\d+)\((?P<number>\d+)\))?(?:, (?P<pages>\d+[–-]\d+))?(?:, doi:(?P<doi>\S+?))?\.?"
)
_VENUES = {
    "AAAI": "Proceedings of the AAAI Conference on Artificial Intelligence",
    "ACM MM": "Proceedings of the ACM International Conference on Multimedia",
    "CVPR": "Proceedings of the IEEE/CVF Conference on Computer Vision and Pattern Recognition",
    "ICLR": "International Conference on Learning Representations",
    "ICML": "Proceedings of the International Conference on Machine Learning",
    "IEEE TPAMI": "IEEE Transactions on Pattern Analysis and Machine Intelligence",
    "IJCAI": "Proceedings of the International Joint Conference on Artificial Intelligence",
    "NeurIPS": "Advances in Neural Information Processing Systems",
    "WWW": "The ACM Web Conference",
}
_DETAILS = ("volume", "number", "pages", "doi")
_MEETING = re.compile(r"Proceedings|Conference|Symposium|Workshop|Advances in Neural")
_JOURNAL = re.compile(r"Transactions|Journal|Letters|arXiv")


@dataclass(frozen=True)
class _Paper(Citation):
    volume: str = ""
    number: str = ""
    pages: str = ""
    doi: str = ""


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
    details = {name: parts[name] or "" for name in _DETAILS}
    return [_Paper(method, tuple(authors), int(parts["year"]), parts["title"], parts["venue"], **details)]


def _dataset_works(results: Results, dataset: str) -> Sequence[Citation]:
    info = results.datasets.get(dataset)
    card = _data.card_at(Path(info.location)) if info and info.location else _data.cards().get(dataset)
    if card is None:
        return ()
    credit = [Citation(dataset, (), title=card.title, note=card.credit.rstrip("."))]
    return card.citations or (credit if card.credit else ())


def _entry(work: Citation) -> str:
    """It is `@misc` unless it has all that BibTeX needs of a paper, and its venue shows of which kind."""
    venue, kind, place = _VENUES.get(work.venue, work.venue), "misc", "howpublished"
    details = {name: getattr(work, name, "") for name in _DETAILS}
    if work.authors and work.title and work.year:
        if _MEETING.search(venue):
            kind, place = "inproceedings", "booktitle"
        elif details["volume"] or _JOURNAL.search(venue):
            kind, place = "article", "journal"
    if kind == "inproceedings":  # BibTeX refuses a number beside a volume there.
        details["number"] = ""
    fields = {
        "author": " and ".join(map(_text, work.authors)),
        "key": "" if work.authors else _text(work.title or work.key),  # What it is sorted by.
        "title": work.title and f"{{{_text(work.title)}}}",
        place: _text(venue),
        **{name: _text(value) for name, value in details.items()},
        "year": str(work.year or ""),
        "note": _text(work.note),
    }
    lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
    return "\n".join([f"@{kind}{{{safe_name(work.key)},", *lines, "}"])


def _text(text: str) -> str:
    """BibTeX counts even escaped braces, and keeps an accent whole only inside a group."""
    latex = escaped(text).replace(r"\{", r"\ensuremath{\lbrace}").replace(r"\}", r"\ensuremath{\rbrace}")
    return re.sub(r"\\[`'^~=u.\"rHvc]\{[A-Za-z]\}", r"{\g<0>}", latex)
