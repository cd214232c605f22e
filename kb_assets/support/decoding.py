"""Bytes to text, in the encoding that chardet names. A guess in doubt is refused, and any other is reported.

`benchmarks/code_pages.py` measures the result.
"""

import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture

if TYPE_CHECKING:
    from chardet import DetectionDict

UNKNOWN_ENCODING = "is in an encoding that its bytes do not show, so save it as UTF-8"

OnGuess = Callable[[str], None]
"""Is told that an encoding was guessed, in words that follow the file's name."""

_WESTERN = "cp1252"
_AS_BROWSERS_READ: dict[str, str] = {
    "ascii": _WESTERN,
    "iso8859-1": _WESTERN,
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis_2004": "cp932",  # That is chardet's name for `shift_jis`.
    "euc_kr": "cp949",
}
_SELF_EVIDENT = (
    *("ascii", "utf-8", "utf-8-sig", "iso-2022-jp"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
# What people save files in. The rest of chardet's list, such as UTF-7 and EBCDIC, only takes wins from these.
_LATIN = (_WESTERN, "cp1250", "cp1254", "cp1257", "iso8859-2", "cp850", "mac-roman")
_OTHER_SCRIPTS = (
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "iso8859-5", "iso8859-7", "cp866", "koi8-u"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
_LEAST_CONFIDENCE = 0.07
_LEAST_BYTES = 8
"""That are not ASCII."""
_MOST_WORDS = 10_000

# A text that does not begin with a tag only quotes these.
_IN_MARKUP = re.compile(
    rb"""(?is)\s*+(?=<).*?<(?:meta[^<>]+charset|\?xml[^<>]+encoding) *= *["']? *(?!utf(?!-?8))([\w-]+)"""
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")  # Of a saved terminal log.
_WORD = re.compile(rb"(?<![@-\xff])[@-\x7f]*+[\x80-\xff][@-\xff]*+")
_UNIT_OR_PUNCTUATION = re.compile(
    "[A-Za-z]{0,2}[£€¥§±°µ²½×–][A-Za-z]?|m³K?|“?[A-Za-z]*+[’–—•®™]?[A-Za-z]*+”?".encode(_WESTERN)
)


def _lookup(name: str) -> str | None:
    from chardet.registry import lookup_encoding

    return lookup_encoding(name)


def _known(name: str) -> str:
    if not _lookup(name):
        raise ValueError(f"{name!r} is not a known encoding; write one such as windows-1252 or shift_jis")
    return name


Encoding = Annotated[str, AfterValidator(_known)]
"""A setting that names the encoding of the files that are not Unicode."""


class AmbiguousEncodingError(ItemError):
    """The bytes do not show which encoding they are in."""


def decode(capture: Capture, declared: str | None = None, on_guess: OnGuess | None = None) -> str:
    """Return the capture's text, with `\\n` for every line end. Raise an error instead of making a wild guess.

    `declared` is the `encoding` setting, or the charset in which its readers see a page or a mail. It yields
    only to bytes that are plainly Unicode. A server's charset for a file is not passed: servers give every
    file the same one, whatever it holds.
    """
    text = capture.data.decode(encoding_of(capture.data, declared, on_guess), "replace")
    text = _COLOURS.sub("", text.removeprefix("\ufeff")).replace("\0", "")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encoding_of(data: bytes, declared: str | None, on_guess: OnGuess | None = None) -> str:
    """Return the encoding in which `decode` reads these bytes, or raise its error."""
    import chardet

    stated = _stated(data, declared)
    sample = _sample(data, stated)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=(*_SELF_EVIDENT, *([stated] if stated else (*_LATIN, *_OTHER_SCRIPTS))),
        no_match_encoding=stated or _WESTERN,
        empty_input_encoding="utf-8" if stated else _WESTERN,
    )
    if (encoding := guesses[0]["encoding"]) is None:
        raise ItemError(
            "holds binary data, not text; give it the extension of its real format, or exclude it"
        )
    lacks_its_mark = encoding.endswith(("-le", "-be"))  # It is UTF-16 or UTF-32, by the pattern of its bytes.
    if stated or (data.isascii() and not lacks_its_mark):
        return encoding
    is_guess = not encoding.startswith("utf")
    chosen = _clear_choice(sample, guesses) if is_guess else encoding
    if chosen is None or not _can_read(data, chosen):
        raise AmbiguousEncodingError(
            f"{UNKNOWN_ENCODING}, or name it under the source's `cleaning`, as in `encoding: windows-1252`"
        )
    if on_guess and (is_guess or lacks_its_mark):
        name = chosen.replace("cp125", "windows-125")
        on_guess(f"was read as {name}, which is a guess; confirm or correct that with `encoding`")
    return chosen


def _stated(data: bytes, declared: str | None) -> str | None:
    """Return the encoding that is declared for the bytes, or in them."""
    known = _lookup(declared or "")
    if not known and (in_markup := _IN_MARKUP.match(data[:4096])):
        known = _lookup(in_markup[1].decode())
        if known == "utf-8" and not _can_read(data, known):
            return None  # An editor has saved it in a code page, and left the tag as it was.
    return _AS_BROWSERS_READ.get(known, known) if known else None


def _sample(data: bytes, stated: str | None) -> bytes:
    """Return what chardet is shown: each word that is not ASCII, once.

    Shown all of an English page that has a few Russian words, it would judge the page by its English. When it
    has to guess, it would take `µg` for `Ág`, and the Italian `è` for the Russian `и`. So units are then left
    out, and a letter alone is shown only if nothing else is.
    """
    is_wide = b"\0" in data or data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if is_wide or b"\x1b$" in data or stated == "utf-7":
        return data  # UTF-16, ISO-2022-JP and UTF-7 cannot be cut into words.
    if stated == "utf-8":
        return b""  # No word could change the answer.
    found = (word[0] for line in io.BytesIO(data) if not line.isascii() for word in _WORD.finditer(line))
    if stated:
        shown = list(dict.fromkeys(islice(found, _MOST_WORDS)))
    else:
        words = dict.fromkeys(islice(filterfalse(_UNIT_OR_PUNCTUATION.fullmatch, found), _MOST_WORDS))
        shown = [word for word in words if len(word) > 1] or list(words)
    return b" %b " % b" ".join(shown) if shown else b""


def _clear_choice(sample: bytes, guesses: "list[DetectionDict]") -> str | None:
    """Return the best of chardet's guesses, or None if it had too little to go by, or another comes close.

    Latin letters count double, since chardet has nothing against a word of two scripts. Windows-1252 needs no
    lead, since most files that are not Unicode are in it. That does not go for Icelandic, which is what chardet
    makes of a few Turkish, Baltic or Croatian words.
    """
    best = max(guesses, key=lambda guess: guess["confidence"] * (2 if guess["encoding"] in _LATIN else 1))
    if _read_alike(sample, best["encoding"], _WESTERN) and best["language"] != "is":
        return _WESTERN
    if best["confidence"] < _LEAST_CONFIDENCE or sum(byte > 127 for byte in sample) < _LEAST_BYTES:
        return None
    for other in guesses:
        # Two code pages of one language differ in few letters, so neither can lead by much.
        lead = 1 if other["language"] == best["language"] else 2
        is_close = best["confidence"] <= lead * other["confidence"]
        if is_close and not _read_alike(sample, best["encoding"], other["encoding"]):
            return None
    return best["encoding"]


def _read_alike(sample: bytes, one: str | None, other: str | None) -> bool:
    return sample.decode(one or _WESTERN, "replace") == sample.decode(other or _WESTERN, "replace")


def _can_read(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
