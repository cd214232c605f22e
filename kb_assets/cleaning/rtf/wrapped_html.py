"""The HTML that Outlook wraps in RTF, where a message has no other copy of its body."""

from collections.abc import Iterator

from kb_assets.cleaning.rtf.header import Header, TextDecoder
from kb_assets.cleaning.rtf.syntax import Group, Word
from kb_assets.support.surrogates import joined_surrogates


def wrapped_html(root: Group) -> str | None:
    """Return the HTML, or None if the file is ordinary RTF."""
    header = Header(root)
    if not header.is_html:
        return None
    return joined_surrogates("".join(_texts(root, header, header.encoding, is_for_rtf=False)))


def _texts(group: Group, header: Header, encoding: str, *, is_for_rtf: bool) -> Iterator[str]:
    """Tags are in `htmltag` groups. What stands between `\\htmlrtf` and `\\htmlrtf0` is only for readers of RTF."""
    decoder = TextDecoder()
    for child in group.children:
        if isinstance(child, Group):
            if child.name == "htmltag":
                yield from _texts(child, header, header.encoding, is_for_rtf=False)
            elif not child.is_optional and child.name not in ("fonttbl", "colortbl", "stylesheet", "pntext"):
                yield from _texts(child, header, encoding, is_for_rtf=is_for_rtf)
        elif (text := decoder.text(child, encoding)) is not None:
            yield "" if is_for_rtf else text
        elif isinstance(child, Word):
            if child.name == "htmlrtf":
                is_for_rtf = child.value != 0
            elif child.name == "f":
                encoding = header.font(child.value or 0).encoding
            elif child.name == "par" and not is_for_rtf:
                yield "\n"
