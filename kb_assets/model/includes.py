"""The capture of a page that includes other files. It holds them too, so it can be cleaned with no source."""

import hashlib

import msgspec
from msgspec import Struct

from kb_assets.model.items import Capture

_SIGNATURE = b"\x01kb-assets: a page and its includes\n"


class IncludedFile(Struct, frozen=True):
    data: bytes
    url: str
    """What the source would cite it by."""
    place: str
    """The address that it was read from, as `SourceSettings.place_of` gives it."""


class Inclusion(Struct, frozen=True):
    """What the ledger knows of an included file, so that a purge or a restriction finds its pages."""

    url: str
    place: str
    sha256: str


class Bundle(Struct, frozen=True):
    page: bytes
    name: str
    """The page's path from the source's root. Those of the files are from there too."""
    root: str = ""
    """The name of the root folder."""
    files: dict[str, IncludedFile] = {}
    refused: dict[str, str] = {}
    """Why each of these files may not be included."""

    def as_capture(self, media_type: str) -> Capture:
        """Return the capture, which has the page's own type. A page that includes nothing stays as it is."""
        if not self.files and not self.refused:
            return Capture(self.page, media_type)
        return Capture(_SIGNATURE + msgspec.msgpack.encode(self), media_type)


def bundle_in(capture: Capture) -> Bundle | None:
    if not capture.data.startswith(_SIGNATURE):
        return None
    try:
        return msgspec.msgpack.decode(capture.data[len(_SIGNATURE) :], type=Bundle)
    except (msgspec.MsgspecError, UnicodeError):
        return None


def inclusions_of(capture: Capture) -> tuple[Inclusion, ...]:
    bundle = bundle_in(capture)
    files = bundle.files.values() if bundle else ()
    return tuple(Inclusion(file.url, file.place, hashlib.sha256(file.data).hexdigest()) for file in files)
