"""The addresses in a file: one a line, or among the text of Markdown, HTML or a table."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from kb_assets.model.errors import ItemError, SourceError
from kb_assets.model.items import Capture
from kb_assets.model.media import CSV, HTML, MARKDOWN, TSV
from kb_assets.sources.files import read_file
from kb_assets.sources.website.urls import normalize
from kb_assets.support.decoding import UNKNOWN_ENCODING, AmbiguousEncodingError, decode
from kb_assets.support.delimited import delimited_rows

_ADDRESS = re.compile(r"""https?://(?:[^\s<>"`()\]]|\](?!\()|\([^\s<>"()]*\))+""", re.I)
_WITHOUT_SCHEME = re.compile(r"(?:[-*] +)?(?:[\w-]+\.)+[a-z]{2,}(?:/\S*)?", re.I)


def read_list(path: Path) -> tuple[list[str], list[str]]:
    """The addresses, and a warning for each line that meant to give one. It is not quoted: it may be secret."""
    try:
        lines = _lines(read_file(path))
    except AmbiguousEncodingError:
        raise SourceError(f"{path} {UNKNOWN_ENCODING}.") from None
    except ItemError as error:
        raise SourceError(f"{path} {str(error).partition(';')[0]}. Check `file` in kb.yaml.") from None
    urls, warnings = [], []
    for number, cells in enumerate(lines, 1):
        for text in _addresses(cells):
            if url := normalize(text):
                urls.append(url)
            else:
                warnings.append(f"{path.name}:{number} is not a whole web address, or has a password in it.")
    if not urls:
        raise SourceError(f"{path} has no web address. Write one on each line, starting with https://.")
    return urls, warnings


def _lines(file: Capture) -> list[list[str]]:
    """The cells of each."""
    if file.media_type in (CSV, TSV):
        return list(delimited_rows(file))
    lines = decode(file).split("\n")
    if file.media_type == HTML:
        return [[html.unescape(line)] for line in lines]
    return [[] if line.lstrip().startswith("#") and file.media_type != MARKDOWN else [line] for line in lines]


def _addresses(cells: list[str]) -> Iterator[str]:
    for cell in map(str.strip, cells):
        if _ADDRESS.fullmatch(cell) or _WITHOUT_SCHEME.fullmatch(cell):
            yield cell
        else:
            yield from (found.rstrip(".,;:!?'*]") for found in _ADDRESS.findall(cell))
