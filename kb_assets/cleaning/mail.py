"""An email, with a section for each attachment. See docs/formats.md."""

import dataclasses
import email
import email.policy
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import parseaddr, parsedate_to_datetime
from typing import cast

from msgspec.structs import replace

from kb_assets.cleaning import Converter, clean, rtf
from kb_assets.cleaning.account import Account
from kb_assets.cleaning.assemble import document
from kb_assets.cleaning.base import Job, Template
from kb_assets.cleaning.html import fragment_blocks
from kb_assets.cleaning.html.visible import visible_text
from kb_assets.cleaning.office.flow_blocks import flow_pieces
from kb_assets.cleaning.pictures import Piece, with_pictures
from kb_assets.model import media
from kb_assets.model.blocks import Block, Document, Heading, Marker, Paragraph, literal
from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.items import Capture, Metadata
from kb_assets.model.render import to_text

MAX_PARTS = 1000
MAX_DEPTH = 30
MAX_MIME_HEADER = 4_000
"""In characters. Python parses such a header at each use, in time that grows with the square of its length."""
SEALED = "is encrypted or sealed with S/MIME or PGP; save an open copy, or exclude it"

_OF_A_MEETING = ("When", "Where")
_ENDLESS_MIME_HEADER = re.compile(
    rb"(?im)^content-(?:type|disposition|transfer-encoding):(?:[^\r\n]|(?:\r\n?|\n)[ \t]){%d}"
    % (MAX_MIME_HEADER + 1)
)
_SIGNATURES = re.compile(r"application/(?:x-)?(?:pkcs7|pgp)-signature")
_ENCRYPTED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")


def _convert(job: Job) -> Document:
    return message_document(_parse(job.capture.data), job)


def message_document(message: EmailMessage, job: Job) -> Document:
    if _ENCRYPTED.fullmatch(message.get_content_type()):
        raise ItemError(SEALED)
    reader = _Reader(dataclasses.replace(job, base_url=None, template=Template(), title=None))
    blocks, unread = with_pictures(reader.message(message, 1, 0), job)
    name, address = parseaddr(_header(message, "From"))
    metadata = Metadata(
        title=_header(message, "Subject") or None,
        author=name or address or None,
        modified=_date(message),
        language=_header(message, "Content-Language").partition(",")[0] or None,
        tags=tuple(filter(None, map(str.strip, _header(message, "Keywords").split(",")))),
    )
    return replace(document(blocks, metadata, job.name), unread_pictures=unread + reader.unread)


def _parse(data: bytes) -> EmailMessage:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16", "replace").encode()
    if len(re.findall(rb"(?im)^content-type:", data)) > 10 * MAX_PARTS:
        raise too_many_parts()
    if _ENDLESS_MIME_HEADER.search(data):
        raise ItemError(f"has a MIME header of over {MAX_MIME_HEADER:,} characters, the limit; exclude it")
    try:
        message = email.message_from_bytes(
            data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
        )
    except RecursionError:
        raise too_many_parts() from None
    if not any(name in message for name in ("From", "To", "Subject", "Date", "Content-Type")):
        raise ItemError("has no mail headers; save it as .eml from the mail program, or exclude it")
    return message


def too_many_parts() -> ItemError:
    return ItemError(
        f"has over {MAX_PARTS:,} parts, or nests them over {MAX_DEPTH} deep; split or exclude it"
    )


class _Reader:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._parts = 0
        self.unread = 0

    def message(self, message: EmailMessage, level: int, depth: int) -> list[Piece]:
        """`level` is that of the heading above it. Bcc is left out: its recipients were not to be seen."""
        names = ["Subject"] * (depth > 0) + ["From", "To", "Cc", "Date", *_OF_A_MEETING]
        lines = [f"{name}: {value}" for name in names if (value := _header(message, name))]
        pieces: list[Piece] = [Paragraph(literal("\n".join(lines)))]
        attached: list[Piece] = []
        for part, at in self._leaves(message, depth):
            kind, name = part.get_content_type(), _text(part.get_filename() or "")
            if _is_body(part):
                pieces += _under(self._body(part, self._job.account), level)
            elif kind.startswith("image/") and (not part.is_attachment() or "Content-ID" in part):
                pieces.append(Capture(_data(part), kind))
            elif not _SIGNATURES.fullmatch(kind):
                attached.append(Heading(level + 1, literal(f"Attachment: {name or kind}")))
                attached += self._attachment(part, name, level + 1, at)
        return pieces + attached

    def _leaves(self, part: EmailMessage, depth: int) -> Iterator[tuple[EmailMessage, int]]:
        self._parts += 1
        if self._parts > MAX_PARTS or depth > MAX_DEPTH:
            raise too_many_parts()
        if part.get_content_maintype() != "multipart" or not part.is_multipart():
            yield part, depth
            return
        versions = [
            list(self._leaves(inner, depth + 1)) for inner in cast(list[EmailMessage], part.get_payload())
        ]
        if part.get_content_subtype() == "alternative":
            # The last is the richest. It loses only to one that says much more, as when it is just a picture.
            sizes = [
                len(to_text(b for leaf, _ in leaves if _is_body(leaf) for b in self._body(leaf, Account())))
                for leaves in versions
            ]
            best = max((index for index, size in enumerate(sizes) if 4 * size >= max(sizes)), default=0)
            versions = [
                [entry for entry in leaves if index == best or entry[0].get_filename()]
                for index, leaves in enumerate(versions)
            ]
        for leaves in versions:
            yield from leaves

    def _body(self, part: EmailMessage, account: Account) -> tuple[Block, ...]:
        if part.get_content_subtype() == "rtf":
            pieces = flow_pieces(rtf.read(_data(part), account), account)
            return tuple(piece for piece in pieces if not isinstance(piece, Capture))
        text = self._job.decode(Capture(_data(part), media.TEXT), part.get_content_charset())
        if part.get_content_subtype() == "html":
            account.add_visible(lambda: visible_text(text))
            return fragment_blocks(text, None, account)
        if str(part.get_param("format")).lower() == "flowed":
            text = re.sub(
                r"(?<!^--) \r?\n(?![>\r\n])",
                " " * (str(part.get_param("delsp")).lower() != "yes"),
                text,
                flags=re.M,
            )
        try:
            plain = clean(
                dataclasses.replace(
                    self._job, capture=Capture(text.encode(errors="replace"), media.TEXT), account=account
                )
            )
        except Skip:
            return ()
        return plain.blocks[plain.untitled :]

    def _attachment(self, part: EmailMessage, name: str, level: int, depth: int) -> list[Piece]:
        named = media.media_type_of(name)
        kind = part.get_content_type() if named == media.UNKNOWN else named
        account = Account()  # An attachment that is not read is named once, and not passage by passage.
        try:
            if part.is_multipart():
                return self.message(cast(list[EmailMessage], part.get_payload())[0], level, depth + 1)
            if kind == media.EML:
                return self.message(_parse(_data(part)), level, depth + 1)
            attached = clean(
                dataclasses.replace(self._job, capture=Capture(_data(part), kind), name=name, account=account)
            )
        except Skip as reason:
            self._job.account.add_unread("attachment", f"{name or kind}: {reason}")
            return [Paragraph(literal(f"Not read: {reason}."))]
        except Exception as cause:  # Whatever an attachment does to its parser, the message is kept.
            if self._parts > MAX_PARTS:
                raise
            why = str(cause) if isinstance(cause, ItemError) else "could not be parsed"
            self._job.account.add_unread("attachment", f"{name or kind}: it {why}")
            return [Paragraph(literal(f"Not read: it {why}."))]
        self._job.account.include(account)
        self.unread += attached.unread_pictures
        return [*_under(attached.blocks[attached.untitled :], level)]


def _is_body(part: EmailMessage) -> bool:
    """A multipart whose boundary is missing is text, for all that can be told."""
    is_text = (
        part.get_content_type() in (media.TEXT, media.HTML, "text/rtf")
        or part.get_content_maintype() == "multipart"
    )
    return is_text and not part.is_attachment() and not part.get_filename()


def _under(blocks: tuple[Block, ...], level: int) -> Iterator[Block]:
    """An attachment's page numbers are left out, since a citation opens the mail."""
    shift = level + 1 - min((block.level for block in blocks if isinstance(block, Heading)), default=0)
    for block in blocks:
        if isinstance(block, Heading):
            yield Heading(block.level + shift, block.text)
        elif not isinstance(block, Marker):
            yield block


def _data(part: EmailMessage) -> bytes:
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _text(value: str) -> str:
    return " ".join(value.encode(errors="surrogateescape").decode(errors="replace").split())


def _header(message: EmailMessage, name: str) -> str:
    try:
        return _text(str(message.get(name, "")))
    except Exception:  # The address parser has many ways to fail on a malformed header.
        return next(_text(value) for key, value in message.raw_items() if key.lower() == name.lower())


def _date(message: EmailMessage) -> datetime | None:
    try:
        time = parsedate_to_datetime(_header(message, "Date"))
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


CONVERTER = Converter(_convert)
