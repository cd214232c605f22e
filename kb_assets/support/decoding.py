"""Bytes to text."""

import codecs
import re
from typing import Annotated

import chardet
from chardet.registry import lookup_encoding
from pydantic import AfterValidator

from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture

UNKNOWN_ENCODING = "is in an encoding that its bytes do not show, so save it as UTF-8"

_COLOURS = r"\x1b\[[\d;]*m"  # A saved terminal log has enough of these to pass for binary.
_AS_BROWSERS_READ: dict[str, str] = {"ascii": "cp1252", "iso8859-1": "cp1252"}

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WESTERN = "cp1252"
# What people save files in. The rest of chardet's list, such as UTF-7 and EBCDIC, only takes wins from these.
_LEGACY = (
    *(_WESTERN, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", "cp850", "cp866", "mac-roman"),
    *("cp932", "euc-jp", "iso-2022-jp", "gb18030", "big5", "cp949"),
)
# A byte in a word tells of a language, and so of a code page. One in "£3", "5 µg" or "20 °C" does not.
_IN_A_WORD = re.compile(
    rb"\x1b\$|[\x80-\xff](?:[\x80-\xff]|[A-Za-z]{2}|(?<=[A-Za-z]{2}.)|(?<=[A-Za-z].)[A-Za-z])|[\x81-\x90]"
)
_IN_MARKUP = re.compile(rb"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding) *= *["']? *(?!utf)([\w-]+)""")
_HEAD_STARTS: dict[str | None, float] = {_WESTERN: 1.3}  # It is by far the commonest, so it wins a near tie.
_CLEAR_LEAD = 1.6  # How far ahead of it any other must be.
_NO_BETTER_THAN_CHANCE = 0.02
_SIGN_IN_A_WORD = re.compile("[a-z][³¹¿¾‚„†‡ˆ‰ŠŽŸ§Ê][a-zà-ÿ]")  # Another code page, read as Western.


def _known(name: str) -> str:
    if not lookup_encoding(name):
        raise ValueError(f"{name!r} is not a known encoding; write one such as windows-1252 or shift_jis")
    return name


Encoding = Annotated[str, AfterValidator(_known)]
"""A setting that names the encoding of the files that are not Unicode."""


class AmbiguousEncodingError(ItemError):
    """The bytes do not show which encoding they are in."""


def decode(capture: Capture, declared: str | None = None) -> str:
    """Return the capture's text, with `\\n` for every line end. Raise an error instead of making a wild guess.

    `declared` is the `encoding` setting, or the charset in which its readers see a page or a mail. It yields
    only to bytes that are plainly Unicode. A server's charset for a file is not passed: servers give every
    file the same one, whatever it holds.
    """
    in_markup = _IN_MARKUP.search(capture.data[:4096])
    known = lookup_encoding(declared or "") or lookup_encoding(in_markup[1].decode() if in_markup else "")
    stated = _AS_BROWSERS_READ.get(known, known) if known else None
    # chardet takes lines that end in a bare CR for a sign of Mac Roman, whatever their letters say.
    data = re.sub(_COLOURS.encode(), b"", capture.data).replace(b"\r", b"\n")
    candidates = _LEGACY if not stated and _IN_A_WORD.search(data) else (stated or _WESTERN,)
    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,  # Or a long file with one late accent would pass for ASCII.
        compat_names=False,
        include_encodings=(*_UNICODE, *candidates),
        no_match_encoding=candidates[0],
    )
    guess = max(guesses, key=lambda each: each["confidence"] * _HEAD_STARTS.get(each["encoding"], 1))
    if guess["encoding"] is None:
        raise ItemError(
            "holds binary data, not text; give it the extension of its real format, or exclude it"
        )
    if not stated and _is_ambiguous(data, guess["encoding"], _is_clear(guess, guesses)):
        raise AmbiguousEncodingError(
            f"{UNKNOWN_ENCODING}, or name it under the source's `cleaning`, as in `encoding: windows-1252`"
        )
    text = re.sub(_COLOURS, "", capture.data.decode(guess["encoding"], "replace"))
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _is_clear(guess: chardet.DetectionDict, guesses: list[chardet.DetectionDict]) -> bool:
    western = sum(each["confidence"] for each in guesses if each["encoding"] == _WESTERN)
    return guess["confidence"] > max(_NO_BETTER_THAN_CHANCE, _CLEAR_LEAD * western)


def _is_ambiguous(data: bytes, encoding: str, is_clear: bool) -> bool:
    """Say whether a guess may garble the text."""
    text = data.decode(encoding, "replace")
    if codecs.lookup(encoding).name.startswith(("ascii", "utf")):
        # chardet overlooks a last byte that could begin a character.
        return text.endswith("\ufffd") and not data.endswith("\ufffd".encode())
    as_utf8 = data.decode("utf-8", "replace")
    stray_bytes = as_utf8.count("\ufffd")
    characters = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - stray_bytes
    is_mixed_with_utf8 = 0 < stray_bytes <= characters
    is_wild = not is_clear and text != data.decode(_WESTERN, "replace")
    return is_mixed_with_utf8 or is_wild or "\ufffd" in text or bool(_SIGN_IN_A_WORD.search(text))
