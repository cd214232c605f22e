"""A stored number as its Excel format code shows it."""

import calendar
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from math import isfinite

# The codes that a file need not spell out. Those of dates and currencies depend on the reader's region.
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 48: "0.0E+0"},
    **{
        15: "d-mmm-yyyy",
        16: "d-mmm",
        17: "mmm-yyyy",
        22: "y-m-d h:mm",
        45: "mm:ss",
        46: "[h]:mm:ss",
        47: "mm:ss",
    },
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 32: "h:mm", 33: "h:mm:ss"},
    **dict.fromkeys([14, *range(27, 32), *range(34, 37), *range(50, 59)], "y-m-d"),
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
}

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|e[+-]0+|y+|m+|d+|h+|s+|.', re.IGNORECASE)
_DIGITS = frozenset("0#?")
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)


def shown(stored: str | float, code: str, from_1904: bool = False) -> str:
    """What is not a number stays as it is. Dates in digits are written year first, which reads only one way."""
    try:
        value = float(stored)
    except ValueError:
        return str(stored)
    sections = _sections(code)
    own_sign = value < 0 and len(sections) > 1
    tokens = sections[1 if own_sign else 2 if value == 0 and len(sections) > 2 else 0]
    if not isfinite(value):
        return str(stored)
    if any(re.fullmatch(r"[ymdhs]+|\[[hms]+\]", token.lower()) for token in tokens):
        return _moment(value, tokens, from_1904) or _general(value)
    if _DIGITS.isdisjoint(tokens) or ("/" in tokens and "?" in tokens):
        is_a_word = _DIGITS.isdisjoint(tokens) and any(
            token[0] in '"\\' and _literal(token).strip("- ") for token in tokens
        )
        if (
            is_a_word and "general" not in map(str.lower, tokens) and "@" not in tokens
        ):  # Such as `"Yes";;"No"`.
            return "".join(map(_literal, tokens)).strip()
        if "general" not in map(str.lower, tokens):
            return _general(value)
        text = "".join(_general(abs(value)) if t.lower() == "general" else _literal(t) for t in tokens)
    elif value == 0 and "0" not in tokens:  # Accountants' `"-"??` shows a dash, which is no minus sign.
        text = _number(0, [token for token in tokens if _literal(token).strip() not in ("-", "–", "—")])
    else:
        text = _number(abs(value), tokens)
    # A format may show a loss only by its colour.
    is_signed = own_sign and any(mark in text for mark in "(-−▲△")
    return "-" * (value < 0 and not is_signed) + " ".join(text.split())


@lru_cache(maxsize=512)
def hides(code: str, is_number: bool) -> bool:
    """Say whether the format shows nothing of any number, or of any text, as `;;;` does."""
    sections = _sections(code)
    if len(sections) < (2 if is_number else 4):
        return False
    own = sections[:3] if is_number else sections[3:]
    return not any(_literal(token).strip() for tokens in own for token in tokens)


@lru_cache(maxsize=512)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall("" if re.search(r"\[[<>=]", code) else code[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _general(value: float) -> str:
    return f"{value:.15g}" if abs(value) >= 1e15 else format(Decimal(f"{value:.15g}"), "f")


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in '"\\':
        return token[1:].removesuffix('"' * (token[0] == '"'))
    return "" if token[0] in "_*[" else token


def _number(value: float, tokens: list[str]) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS or token == "."]
    first, last = places[0], places[-1]
    before, body, after = tokens[:first], tokens[first : last + 1], tokens[last + 1 :]
    number = Decimal(f"{value:.15g}") * 100 ** tokens.count("%")
    while after[:1] == [","]:
        number, after = number / 1000, after[1:]
    point = body.index(".") if "." in body else len(body)
    whole, fraction = body[:point], [token for token in body[point:] if token in _DIGITS]
    if after and after[0][:2].lower() in ("e+", "e-"):
        return f"{value:.{len(fraction)}E}"
    rounded = number.quantize(Decimal(10) ** -len(fraction), context=_EXACT)
    digits, _, decimals = f"{rounded:f}".partition(".")
    digits = f"{int(digits):,}" if "," in whole else _filled(digits, whole)
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    return "".join([*map(_literal, before), digits, decimals and f".{decimals}", *map(_literal, after)])


def _filled(digits: str, pattern: list[str]) -> str:
    """Such as a postcode's `00000`, or a telephone number's `000-0000`."""
    left, parts = list(digits), []
    for token in reversed(pattern):
        parts.append(
            _literal(token) if token not in _DIGITS else left.pop() if left else "0" * (token == "0")
        )
    return "".join([*left, *reversed(parts)])


def _moment(days: float, tokens: list[str], from_1904: bool) -> str | None:
    if not 0 <= days < 2_950_000:
        return None
    codes = [token.lower() for token in tokens]
    units = "".join(code.strip("[]")[0] for code in codes if re.fullmatch(r"[ymdhs]+|\[[hms]+\]", code))
    seconds = round(days * 86400)
    if any(re.fullmatch(r"\[[hms]+\]", code) for code in codes):
        return f"{seconds // 3600}:{seconds // 60 % 60:02}" + f":{seconds % 60:02}" * ("s" in units)
    # Excel counts a 29 February 1900.
    epoch = "1904-01-01" if from_1904 else "1899-12-30" if days >= 60 else "1899-12-31"
    time = datetime.fromisoformat(epoch) + timedelta(seconds=seconds)
    hour = str(time.hour % 12 or 12) if "am/pm" in codes else f"{time.hour:02}"
    clock = f"{hour}:{time.minute:02}" + f":{time.second:02}" * ("s" in units)
    if units == "ms" and seconds < 3600:
        return clock[3:]
    clock += (" PM" if time.hour > 11 else " AM") * ("am/pm" in codes)
    has_clock = "h" in units or "s" in units
    if has_clock and "d" not in units and "y" not in units:
        return clock
    if any(code.startswith(("mmm", "ddd")) for code in codes):
        end = next((index for index, code in enumerate(codes) if code[0] == "h"), len(codes))
        day = "".join(_date_part(token, time) for token in tokens[:end]).strip()
    else:
        day = time.date().isoformat()[: 10 if "d" in units or "y" not in units else 7 if "m" in units else 4]
    return f"{day} {clock}" if has_clock else day


def _date_part(token: str, time: datetime) -> str:
    unit, size = token[0].lower(), len(token)
    if unit == "y":
        return str(time.year)
    if unit not in "md":
        return _literal(token)
    if size < 3:
        return str(time.month if unit == "m" else time.day).zfill(size)
    name = calendar.month_name[time.month] if unit == "m" else calendar.day_name[time.weekday()]
    return name if size == 4 else name[:3]
