"""A file's properties, less those that a program or a template filled in."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from lxml.etree import XMLSyntaxError
from msgspec.structs import replace

from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.xml import Element
from kb_assets.model.fields import Values
from kb_assets.model.items import Metadata

_ODF_NAME = "{urn:oasis:names:tc:opendocument:xmlns:meta:1.0}name"
_JUNK_TITLE = re.compile(
    r"(?:untitled|title|document|presentation|slide|book|workbook|sheet|normal|blank|template|folie|diapositiv[ae]"
    r"|no slide title|unknown title|word document|untitled \w+|\[.*\])?\s*\d*"
    r"|(?:\S+ (?:d[ieo] )?)?powerpoint(?:[ -]\S+)?|microsoft \w+ - .*|.*\.(?:doc|dot|xls|ppt|pot|od|rtf|tmp)\w?",
    re.IGNORECASE,
)
_JUNK_AUTHOR = re.compile(
    r"(?:(?:microsoft office|windows) )?user|admin(?:istrator)?|author|owner|unknown(?: author)?|un-named|openpyxl"
    r"|python-\w+|apache poi|pptxgenjs|",
    re.IGNORECASE,
)


def properties(package: Package) -> Metadata:
    parts = ["meta.xml"] if "meta.xml" in package else package.related("", "core-properties")
    metadata = xml_properties(package.xml(parts[0])) if parts else Metadata()
    return replace(metadata, fields=_custom_properties(package))


def _custom_properties(package: Package) -> Values:
    """Return the properties that people add to a file. A file reads as well without them, if they are damaged."""
    try:
        if "meta.xml" in package:
            entries = package.xml("meta.xml").iter("{*}user-defined")
        else:
            entries = package.related_xml("", "custom-properties").iter("{*}property")
    except XMLSyntaxError:
        return ()
    return tuple(
        (each.get("name") or each.get(_ODF_NAME, ""), "".join(map(str, each.itertext()))) for each in entries
    )


def xml_properties(root: Element) -> Metadata:
    """Read the Dublin Core elements that Office, OpenDocument and EPUB all use."""

    def values(*names: str) -> list[str]:
        return [entry.text or "" for name in names for entry in root.iter(f"{{*}}{name}")]

    return stated_metadata(
        titles=values("title"),
        authors=values("initial-creator", "creator"),
        keywords=values("keywords", "keyword", "category"),
        times=values("modified", "date", "created", "creation-date"),
        languages=values("language"),
    )


def stated_metadata(
    *,
    titles: Iterable[str],
    authors: Iterable[str],
    keywords: Iterable[str],
    times: Iterable[str],
    languages: Iterable[str] = (),
) -> Metadata:
    """Return the first of each that a person gave."""
    tags = (tag.strip() for value in _filled(keywords) for tag in re.split("[,;]", value))
    return Metadata(
        title=next((title for title in _filled(titles) if not _JUNK_TITLE.fullmatch(title)), None),
        author=next((name for name in _filled(authors) if not _JUNK_AUTHOR.fullmatch(name)), None),
        modified=next(filter(None, map(_time, _filled(times))), None),
        language=next(_filled(languages), None),
        tags=tuple(dict.fromkeys(filter(None, tags))),
    )


def _filled(values: Iterable[str]) -> Iterator[str]:
    return filter(None, (" ".join(value.split()) for value in values))


def _time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC) if time.year > 1980 else None
    except (ValueError, OverflowError):
        return None
