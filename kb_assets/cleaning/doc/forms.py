"""What the check boxes and drop-down lists of a .doc form show. Neither is stored as text."""

from kb_assets.cleaning.office.compound import number_at

_CHECK_BOX, _DROP_DOWN = 1, 2
_AS_IT_CAME = 25
_OTHER_TEXTS = 5
"""A format, two kinds of help and two macros come between the default and a list's entries."""


def answer_in(record: bytes) -> str:
    """Return the answer in a field's record, or nothing if it is another kind of field."""
    data = record[number_at(record, 4, "H") :]
    if not data.startswith(b"\xff\xff\xff\xff"):
        return ""
    flags = number_at(data, 4, "H")
    kind, result = flags & 3, flags >> 2 & 0x1F
    if kind not in (_CHECK_BOX, _DROP_DOWN):
        return ""
    at = _after_text(data, 10)
    chosen = number_at(data, at, "H") if result == _AS_IT_CAME else result
    if kind == _CHECK_BOX:
        return "☒" if chosen else "☐"
    at += 2
    for _ in range(_OTHER_TEXTS):
        at = _after_text(data, at)
    count, at = number_at(data, at + 2, "H"), at + 6
    if chosen >= count:
        return ""
    for _ in range(chosen):
        at += 2 + 2 * number_at(data, at, "H")
    return data[at + 2 : at + 2 + 2 * number_at(data, at, "H")].decode("utf-16-le", "replace")


def _after_text(data: bytes, at: int) -> int:
    return at + 4 + 2 * number_at(data, at, "H")
