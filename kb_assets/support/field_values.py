"""Finds the declared fields among a document's properties, and reads their values as people write them."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from decimal import Decimal

from kb_assets.model.errors import ItemError
from kb_assets.model.fields import Declared, FieldType, Value, Values, plain_key
from kb_assets.support.surrogates import joined_surrogates

MAX_CHARACTERS = 1000
MAX_ENTRIES = 200

EXPECTED: dict[FieldType, str] = {
    "string": f"one text of up to {MAX_CHARACTERS:,} characters",
    "strings": f"a list of up to {MAX_ENTRIES} texts",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "time": "an unambiguous date or time",
}
"""What a value of each type must be, to follow "is not"."""

_NAMED_BY = ("name", "Name", "displayName", "label", "Label", "title", "value", "LookupValue")
_BLANK = ("", "~", "null", ())
_NOT_APPLICABLE = re.compile(r"[-\u2013\u2014]+|null|none|n/?a|nan|\\n", re.I)
_TRUTHS = dict.fromkeys(("true", "yes", "on", "t", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "f", "n", "0"), False
)
_NUMBERS = (
    # The separator of thousands, the decimal mark, and the spelling.
    ("", ".", r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?"),
    (",", ".", r"(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    (".", ",", r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
    (" ", ",", r"[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d+)?"),
    ("", ",", r"\d+,\d+"),
)
_SPACE_IN_A_NUMBER = re.compile(r"[\s_'\u2019]")
_WHOLE_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.000")
_LONGEST_NUMBER = 100


class MisfitError(ValueError):
    """A value is not of its field's type."""


def declared_among(properties: Mapping[str, object], declared: Collection[str]) -> Values:
    """Return what the properties state for the declared fields, under those fields' names.

    Each value is text or a list of texts, or None if it is something else.
    `Product Area` is the field `product_area`, unless another property is spelt more like it.
    """
    if not declared:
        return ()
    names = {plain_key(name): name for name in declared}
    found: dict[str, Value] = {}
    for spelling, given in properties.items():
        name = names.get(plain_key(spelling))
        if name is None or given is None or (value := _as_text(given)) in _BLANK:
            continue
        if name not in found or spelling.casefold() == name.casefold():
            found[name] = value
    return tuple(sorted(found.items()))


def typed(values: Values, declared: Declared) -> tuple[Values, Values]:
    """Return the declared fields' values in their stored forms, and apart from them, those that do not fit."""
    fitting: list[tuple[str, Value]] = []
    misfits: list[tuple[str, Value]] = []
    for name, value in sorted(dict(values).items()):
        if name not in declared:
            continue
        try:
            if (result := fit(value, declared[name])) is not None:
                fitting.append((name, result))
        except MisfitError:
            misfits.append((name, value))
    return tuple(fitting), tuple(misfits)


def fit(value: object, type: FieldType) -> Value:
    """Return a value in the stored form of a type, or None if it is blank. Raise `MisfitError` if it has none."""
    text = _as_text(value)
    if text is None:
        raise MisfitError
    if type == "strings":
        entries = tuple(dict.fromkeys(filter(None, map(_string, _listed(text)))))
        if len(entries) > MAX_ENTRIES or (isinstance(text, tuple) and len(text) > MAX_ENTRIES):
            raise MisfitError
        return entries or None
    if isinstance(text, tuple):
        if len(set(text)) > 1:
            raise MisfitError
        text = text[0] if text else ""
    text = _string(text)
    if not text or (type != "string" and _NOT_APPLICABLE.fullmatch(text)):
        return None
    return _READERS[type](text)


def split_list(text: str) -> list[str]:
    """Return the entries of a list that was written into one cell, such as `a, b`, `a; b` or `["a", "b"]`."""
    # JSON, Python and PostgreSQL each write a list in their own way.
    if bracketed := re.fullmatch(r"\[(.*)\]|\{([^:]*)\}", text := text.strip(), re.S):
        entries = re.findall(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""", bracketed[1] or bracketed[2] or "")
        return ["".join(entry) for entry in entries]
    return re.split(r"[;|\n]" if re.search(r"[;|\n]", text) else ",", text)


def _listed(value: str | tuple[str, ...]) -> Iterable[str]:
    return split_list(value) if isinstance(value, str) else value


def _as_text(value: object) -> str | tuple[str, ...] | None:
    if not isinstance(value, list | tuple):
        return _one_text(value)
    # One more than fits is enough to show that it does not.
    texts = [_one_text(entry) for entry in value[: MAX_ENTRIES + 1] if entry is not None]
    return None if None in texts else tuple(filter(None, texts))


def _one_text(value: object) -> str | None:
    if isinstance(value, Mapping):  # A person, a term or a link to another item.
        value = next((value[key] for key in _NAMED_BY if value.get(key) is not None), None)
    match value:
        case None | Mapping() | list() | tuple() | set() | bytes() | memoryview():
            return None
        case bool():
            return "true" if value else "false"
        case float() | Decimal() if math.isfinite(value):
            number = Decimal(str(value)).normalize()
            return format(number, "f" if abs(number.adjusted()) < 20 else "e")
        case date():
            return value.isoformat()
    return joined_surrogates(str(value)).replace("\0", "").strip()


def _string(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > MAX_CHARACTERS:
        raise MisfitError
    return text


def _decimal(text: str) -> Decimal:
    """A lone point is a decimal point. A lone comma is one too, unless just three digits follow it."""
    text = _SPACE_IN_A_NUMBER.sub(" ", text).replace("\u2212", "-")
    for thousands, mark, spelling in _NUMBERS if len(text) <= _LONGEST_NUMBER else ():
        if re.fullmatch(f"[+-]?{spelling}", text):
            return Decimal(text.replace(thousands, "").replace(mark, "."))
    raise MisfitError


def _integer(text: str) -> int:
    number = _decimal(text)
    if abs(number) >= 2**63 or number != number.to_integral_value() or _WHOLE_OR_THOUSANDS.fullmatch(text):
        raise MisfitError
    return int(number)


def _number(text: str) -> float:
    if not math.isfinite(number := float(_decimal(text))):
        raise MisfitError
    return number + 0.0  # No minus zero, which some indexes tell from zero.


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise MisfitError
    return _TRUTHS[text.lower()]


def _time(text: str) -> str | None:
    from kb_assets.support.dates import AmbiguousDate, read_date

    try:
        moment = read_date(text, None)
    except (AmbiguousDate, ItemError):
        raise MisfitError from None
    # To the millisecond, which is all that Azure AI Search keeps.
    return moment.isoformat(timespec="milliseconds") if moment else None


_READERS: dict[FieldType, Callable[[str], Value]] = {
    "string": _string,
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
    "time": _time,
}
