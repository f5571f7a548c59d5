"""What the names of variables, files and columns usually mean in this field."""

import json
import re
import unicodedata
from collections.abc import Iterable

_LABELS = re.compile(
    r"(true|gt|class|all|data)?labels?(true|all|s?onehot)?|y(true|all|onehot|0)?|truey|g(nd|t)s?|gndtruth"
    r"|(ground)?truth|targets?|class(es|ids?|idx)?|categor(y|ies)|lab|lbls?"
)
_LABEL_COLUMNS = re.compile(r"(true|class)?labels?|class|target")
_IDS = re.compile(
    r"(sample|row|record|case|subject|patient|participant|file|instance|obs)s?(ids?|names?|no|number)?"
    r"|u?u?ids?|index|idx|names?|barcodes?|identifier"
)
_ID_WORDS = "u?u?id|identifier|no|nr|num|number|code|barcode|hash|key|name|idx|index|ref|anonymi[sz]ed"
_UNITS = (
    "patient|subject|subj|participant|person|individual|proband|volunteer|donor|speaker|user|group|grp|fold"
)
# In the plural, these are more often counts.
_SINGLE_UNITS = (
    "patienten|paciente|respondent|writer|signer|customer|animal|mouse|specimen|groupe|gruppe|grupo|kfold"
)
_GROUPS = re.compile(
    rf"({_UNITS})s({_ID_WORDS})?s?|pid|mrn|usubjid"
    rf"|(({_ID_WORDS})(of)?|unique|anon|anonymous|study|source|original)?"
    rf"({_UNITS}|{_SINGLE_UNITS}|pat|pt|sub)(({_ID_WORDS}){{1,2}}[s\d]?)?"
    rf"|.*(patient|subject|participant|donor)({_ID_WORDS})"
)
_ROW_LISTS = "idxs?|ix|inds?|index|indexes|indices|rows?|mask|splits?"
_VIEWS = re.compile(r"xs?|v|views?|data(set)?|fea(t|ts|ture|tures|s)?|modalit(y|ies)|arr")
_GRAPHS = re.compile(
    r"[adgklsw]\d*|.*(adj|affinity|similarit|kernel|laplacian|graph|distance).*|(sim|dist)(s|mat|matrix)?"
)
_METADATA = re.compile(
    r".*(feat(ure)?|class|view|column|col|var|label|gene)s?(names?|meaning)|readme.*|licen[cs]e.*"
)
_KINDS_OF_LABELS = "(clean|noisy|noised?|true|orig|original|raw|corrupt|corrupted|flipped)"
_OTHER_LABELS = re.compile(
    rf"(y|gt|gnd|labels?|class|targets?){_KINDS_OF_LABELS}\d*|{_KINDS_OF_LABELS}(y|gt|gnd|labels?|class|targets?)"
)
_PRESENCE = "masks?|observed|observation|present|presence|available|availability|avail|exists?|existence|has"
_ABSENCE = "missing|missingness|miss|absent|absence"
_FILLERS = "is|views?|modalit(y|ies)|matrix|mat|ind|index|idx|indicators?|flags?"
_PARTS = {
    "train": ("training", "train", "trn", "tr"),
    "test": ("testing", "test", "tst", "te", "ts"),
    "validation": ("validation", "valid", "val", "dev"),
}
_PART_OF = {spelling: part for part, spellings in _PARTS.items() for spelling in spellings}
_ANY_PART = "|".join(_PART_OF)


def fold(name: str) -> str:
    """The name without regard to letter case, Unicode form or runs of spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def key(name: str) -> str:
    """The name without regard to separators either: `Sample ID` and `sample_id` are one."""
    text = fold(name)
    return text if is_from_the_end(text) else re.sub(r"[\s_.\-/]+", "", text)


def is_from_the_end(name: str) -> bool:
    """True for `-1`, by which a card means the last column."""
    return bool(re.fullmatch("-[1-9][0-9]{0,8}", name))


def is_label(name: str) -> bool:
    return bool(_LABELS.fullmatch(key(name)))


def is_label_column(name: str) -> bool:
    """Stricter than `is_label`, because among features `y` is often a coordinate."""
    return bool(_LABEL_COLUMNS.fullmatch(key(name)))


def is_other_labels(name: str) -> bool:
    """True for `Y_clean` or `noisy_labels`, which stand beside the labels."""
    return bool(_OTHER_LABELS.fullmatch(key(name)))


def has_role(name: str) -> bool:
    """True for an ID, a group, a split, the labels, and their wording such as `class_name`."""
    wording = re.search(r"(?<![a-z])(labels?|class|category|target)(name|text|desc|(?![a-z]))", fold(name))
    return bool(wording) or any(test(name) for test in (is_label, is_id, is_group, is_split))


def is_prose(name: str) -> bool:
    """True for `caption` and `review_text`, however short their cells."""
    words = "text|caption|sentence|description|transcript(ion)?|utterance|tweet|review|headline|question"
    return bool(re.fullmatch(rf"(.*[\W_])?({words})s?", fold(name)))


def is_mask(name: str) -> bool:
    """True for `mask`, `observed`, `view_present` or `missing_index`."""
    word = f"({_PRESENCE}|{_ABSENCE})"
    return bool(re.fullmatch(rf"({_FILLERS})?{word}{{1,2}}({_FILLERS})?|sn", key(name)))


def marks_absence(name: str) -> bool:
    return bool(re.search(_ABSENCE, key(name)))


def without_mask_word(name: str) -> str:
    """`has_audio` and `audio_missing` -> `audio`."""
    word = f"(is)?({_PRESENCE}|{_ABSENCE})"
    return re.sub(f"^{word}|{word}$", "", key(name))


def is_id(name: str) -> bool:
    return bool(_IDS.fullmatch(key(name)) or re.search(r"[\s_.\-](?i:id)$|[a-z]I[Dd]$", name))


def is_row_counter(name: str) -> bool:
    """The header that pandas or R gives an index."""
    return bool(re.fullmatch(r"|unnamed:\d+|level0", key(name)))


def is_feature_heading(name: str) -> bool:
    """The heading over feature names, in a table with samples in columns."""
    return bool(re.fullmatch(r"(gene|feature|probe|protein|marker|variable)s?(id|name|symbol)?", key(name)))


def is_split(name: str) -> bool:
    kind = "data|dataset|train(val)?test|official|original|standard|default"
    is_usual = re.fullmatch(f"({kind})?(splits?|partition)(id|name)?|set|subset", key(name))
    return bool(is_usual or flagged_part(name))


def is_side(name: str) -> bool:
    """True for `train` and `holdout`, which may head a flag."""
    return key(name) in ("train", "test", "holdout", "traintest")


def is_row_list(base: str) -> bool:
    """True for what `train_idx` and `test_mask` are called without their parts."""
    return bool(re.fullmatch(_ROW_LISTS, key(base)))


def suggests_split(name: str) -> bool:
    """True for `splits`, `train`, `eval`, `test_ids` and `test_subjects`, and not for `train_loss`."""
    base, part = split_part(name)
    lists_samples = is_id(base) or is_group(base) or re.fullmatch(f"{_ROW_LISTS}|set|list|loc|", key(base))
    return is_split(name) or is_side(name) or key(name) == "eval" or bool(part and lists_samples)


def flagged_part(name: str) -> str | None:
    """`test` for `is_test`, `in_test_set` or `test_flag`."""
    part = "(train(?:ing)?|test(?:ing)?|val(?:idation)?)"
    match = re.fullmatch(f"i[sn]{part}(?:set)?|{part}flag", key(name))
    return match and part_named(match[1] or match[2])


def is_group(name: str) -> bool:
    """True for `patient`, `SubjectID` or `Group no.`, and not for `patient_age` or `group_1`."""
    letters = re.sub(r"[\W_]", "", fold(name))
    return bool(_GROUPS.fullmatch(letters)) and not re.fullmatch("(pat|pt|sub)s?", letters)


def is_shared_id(name: str) -> bool:
    """An ID that says what a row belongs to. An index that repeats has only been started again."""
    return is_id(name) and not re.fullmatch(r"index|idx|rows?(ids?|names?|no|number)?", key(name))


def is_generic_view(name: str) -> bool:
    """True for `X`, `view2` or `1`, which say nothing of what a view holds."""
    stem = key(name).rstrip("0123456789")
    return not stem or bool(_VIEWS.fullmatch(stem))


def is_graph(name: str) -> bool:
    return bool(_GRAPHS.fullmatch(key(name)))


def is_metadata(name: str) -> bool:
    return bool(_METADATA.fullmatch(key(name).rstrip("0123456789")))


def is_description(name: str) -> bool:
    """For a file or a sheet that is about the data."""
    return is_metadata(name) or key(name) in ("classes", "metadata", "notes", "description")


def part_named(word: str) -> str | None:
    """`train`, `test` or `validation`, for any of their usual spellings, such as `Training set`."""
    return _PART_OF.get(re.sub(r"[ _-]?(set|data)$", "", fold(word)))


def part_hinted(word: str) -> str | None:
    """Whether a word like `trainval` or `holdout` suggests rows that are `fitted`, or `scored`."""
    if re.match("tr$|trn$|train|dev|discovery", fold(word)):
        return "fitted"
    return "scored" if part_named(word) or re.search("test|^e?val|h[eo]ld.?out|calib", fold(word)) else None


def split_part(name: str) -> tuple[str, str | None]:
    """`x1_train` and `trainX1` -> (`x1`, `train`). The caller checks that the other part exists."""
    for pattern in (
        rf"(?P<a>.*?)(?:^|[\s_.\-/])(?P<part>{_ANY_PART})(?:$|(?P<gap>[\s_.\-/]))(?P<b>.*)",
        rf"(?P<a>.+?)(?P<part>{_ANY_PART})(?P<gap>)(?P<b>\d*)",
        rf"(?P<a>)(?P<part>{_ANY_PART})(?P<gap>)(?P<b>.+)",
    ):
        if match := re.fullmatch(pattern, name, re.IGNORECASE):
            gap = match["gap"] if match["a"] and match["b"] else ""
            return match["a"] + gap + match["b"], part_named(match["part"])
    return name, None


def first_word(heading: str) -> str:
    if numbered := re.match(r"(view|modality)[\s_.\-]\d+(?=[\s_.\-:]\S)", fold(heading)):
        return numbered[0]
    word = re.split(r"[\s_.\-:/\[(]+", fold(heading))[0]
    return word if word != fold(heading) else word.rstrip("0123456789")


def stem(heading: str) -> str | None:
    """`gene_expr_12` -> `gene_expr`, `image_3_4` -> `image`, `view_2_7` -> `view_2`, `age` -> None."""
    text = re.sub(r"[\s_.\-:/\[\]()]+", "_", fold(heading)).strip("_")
    if not text[-1:].isdigit():
        return None
    generic = re.match(r"([^\W\d_]+)_?\d+(?=_)", text)
    if generic and (is_generic_view(generic[1]) or "_" not in generic[0]):
        return generic[0]
    return text.rstrip("0123456789_")


def natural(name: str) -> list[str | int]:
    """A sort key that puts `x2` before `x10`."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", fold(name)))]


def quoted(items: Iterable[str]) -> str:
    """A list as a card writes it."""
    return json.dumps(list(items), ensure_ascii=False)


def listing(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, for a message."""
    shown = [str(item)[:60] for item in items]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
