"""Opens an office file's ZIP archive within limits, and says what is wrong with one that does not open."""

import io
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import unquote

from lxml import etree

from kb_assets.cleaning.base import Job
from kb_assets.cleaning.office import xml
from kb_assets.cleaning.office.xml import Element
from kb_assets.cleaning.signatures import OLE
from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.items import Capture
from kb_assets.model.media import media_type_of

LOCK_FILE = "Office lock file"
MAX_PARTS = 50_000
MAX_EXPANDED_BYTES = 1_000_000_000
MAX_TREE_BYTES = 100_000_000
"""For XML that is held in memory, which is all but a spreadsheet's cells."""

ENCRYPTED = "is encrypted with a password or a sensitivity label; save an open copy, or exclude it"

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    LookupError,
    ValueError,
    NotImplementedError,
    OverflowError,
)


class Relation(NamedTuple):
    kind: str
    target: str
    """A part's name, or the address of something outside."""


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        members = self._zip.infolist()
        if len(members) > MAX_PARTS or sum(member.file_size for member in members) > MAX_EXPANDED_BYTES:
            raise ItemError(
                f"expands to over {MAX_EXPANDED_BYTES / 1e6:,.0f} MB or {MAX_PARTS:,} parts, which are the "
                "limits; split or exclude it"
            )
        if any(member.flag_bits & 1 for member in members):
            raise ItemError(ENCRYPTED)
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise zipfile.BadZipFile("unknown compression")  # The others expand with no bound.
        self._members = {member.filename.replace("\\", "/").lower(): member for member in members}
        self._parsed = 0
        self._pictures: dict[str, Capture] = {}
        self._relations: dict[str, dict[str, Relation]] = {}
        self.main = next(iter(self.related("", "officeDocument")), "")

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._members

    def names(self) -> list[str]:
        return [member.filename.replace("\\", "/") for member in self._members.values()]

    def open(self, part: str) -> IO[bytes]:
        return self._zip.open(self._members[part.lower()])

    def read(self, part: str) -> bytes:
        with self.open(part) as file:
            return file.read(self._members[part.lower()].file_size + 1)

    def picture(self, part: str) -> Capture:
        if part not in self._pictures:
            self._pictures[part] = Capture(self.read(part), media_type_of(part))
        return self._pictures[part]

    def read_whole(self, part: str) -> bytes:
        """Return a part that is to be parsed in memory, and count it against the limit for those."""
        self._parsed += self._members[part.lower()].file_size
        if self._parsed > MAX_TREE_BYTES:
            raise ItemError(
                f"holds over {MAX_TREE_BYTES / 1e6:.0f} MB of XML, the limit; split or exclude it"
            )
        return self.read(part)

    def xml(self, part: str) -> Element:
        return xml.parse(self.read_whole(part))

    def relations(self, part: str) -> Mapping[str, Relation]:
        if part not in self._relations:
            listed = self.xml(rels) if (rels := relations_of(part)) in self else []
            self._relations[part] = {entry.get("Id", ""): _relation(part, entry) for entry in listed}
        return self._relations[part]

    def related(self, part: str, kind: str) -> list[str]:
        return [target for found, target in self.relations(part).values() if found == kind and target in self]

    def related_xml(self, part: str, kind: str) -> Element:
        """An empty element, if there is no such part."""
        return self.xml(found[0]) if (found := self.related(part, kind)) else etree.Element("absent")

    def check_format(self, suffix: str) -> None:
        """Raise an error if the archive holds nothing that can be read."""
        if "META-INF/manifest.xml" in self and b"encryption-data" in self.read_whole("META-INF/manifest.xml"):
            raise ItemError(ENCRYPTED)
        if self.main.endswith(".bin"):
            raise ItemError(f"is not a {suffix} file but a binary workbook; save it as .xlsx")
        if not (self.main or "content.xml" in self or "META-INF/container.xml" in self):
            raise ItemError(
                f"is not a {suffix} file but a ZIP archive with no document; unpack or exclude it"
            )


def relations_of(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _relation(part: str, entry: Element) -> Relation:
    target = entry.get("Target", "")
    if entry.get("TargetMode") != "External":
        target = posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(target))).lstrip("/")
    return Relation(entry.get("Type", "").rpartition("/")[2], target)


@contextmanager
def opened(job: Job, suffix: str) -> Iterator[Package]:
    """Damage that is met inside the `with` is reported as such, too."""
    data = content(job)
    if not data.startswith(b"PK"):
        raise misnamed(data, suffix)
    try:
        package = Package(data)
        package.check_format(suffix)
        yield package
    except etree.XMLSyntaxError as cause:
        if "depth" in cause.msg:
            raise ItemError("nests its XML deeper than the limit of 256; simplify or exclude it") from None
        raise damaged(cause) from None
    except RecursionError:
        raise ItemError("nests its lists, tables or frames too deeply; simplify or exclude it") from None
    except _DAMAGE as cause:
        raise damaged(cause) from None


def content(job: Job) -> bytes:
    if job.name.startswith("~$"):
        raise Skip(LOCK_FILE)
    if not job.capture.data:
        raise ItemError("has no bytes, as when a copy or a sync did not finish; restore or exclude it")
    return job.capture.data


def damaged(cause: Exception) -> ItemError:
    return ItemError(f"is damaged ({str(cause)[:120]}); open it and save it again, or exclude it")


def misnamed(data: bytes, suffix: str) -> ItemError:
    """Return the error for a file that is neither what its suffix says, nor plainly another type that is read."""
    if data.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            return ItemError(ENCRYPTED)
        return ItemError("is damaged, or in an old format; save an open copy in today's format")
    if data[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return ItemError(f"is not a {suffix} file but HTML or XML; rename it, or open it and save it again")
    return ItemError(f"is not a {suffix} file; give it the extension of its real format, or exclude it")


def zipped(parts: Mapping[str, bytes]) -> IO[bytes]:
    """An archive for a library to read, which then meets only XML that has been checked."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file
