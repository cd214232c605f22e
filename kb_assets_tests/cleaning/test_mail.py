from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.cleaning.ocr.scans import NeedsOcr
from kb_assets.model import media
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture
from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning import printing
from kb_assets_tests.cleaning.files import body, cleaned
from kb_assets_tests.cleaning.office.files import docx, p, png

ILLUSTRATED = docx(
    p("Terms", "Title") + p('<w:r><w:drawing><a:blip r:embed="image"/></w:drawing></w:r>'), image=png()
)


def message(subject="Café rota", text="See below.", **attachments):
    written = EmailMessage()
    written["Subject"], written["From"] = subject, "Docs team <docs@example.com>"
    written["Bcc"], written["Date"] = "unseen@example.com", "Fri, 15 Mar 2024 10:00:00 +0100"
    written.set_content(text, charset="iso-8859-1")
    for suffix, data in attachments.items():
        written.add_attachment(data, "application", "octet-stream", filename=f"file.{suffix}")
    return written


def test_headers_become_metadata_and_bcc_is_left_out():
    document = cleaned(message(text="Déjà vu.").as_bytes(), "a.eml")
    assert (document.title, document.metadata.author) == ("Café rota", "Docs team")
    assert document.metadata.modified == datetime(2024, 3, 15, 9, tzinfo=UTC)
    assert to_markdown(document.blocks).endswith("Déjà vu.")
    assert "unseen" not in to_markdown(document.blocks)


@pytest.mark.parametrize(
    ("html", "text"), [("<p>See <b>below</b>.", "See **below**."), ("<img src=x>", "See below.")]
)
def test_the_html_version_is_taken_unless_it_says_nothing(html, text):
    written = message()
    written.add_alternative(html, subtype="html")
    assert body(written.as_bytes(), "a.eml").split("\n\n")[1:] == [text]


def test_attachments_are_sections_and_unreadable_ones_are_named():
    written = message(docx=ILLUSTRATED, xlsx=b"PK broken", zip=b"PK", csv=b"a,b\n1,2")
    written.add_attachment(message("Earlier", "The first word."))
    document = cleaned(written.as_bytes(), "a.eml")
    text = to_markdown(document.blocks)
    assert "See below.\n\n## Attachment: file.docx\n\n### Terms" in text
    assert "## Attachment: file.xlsx\n\nNot read: it is damaged" in text
    assert "## Attachment: file.zip\n\nNot read: unsupported type." in text
    assert "| 1 | 2 |" in text
    assert "Subject: Earlier" in text
    assert text.endswith("The first word.")
    assert document.unread_pictures == 1


def test_an_attachments_request_for_ocr_passes_through():
    capture = Capture(message(docx=ILLUSTRATED).as_bytes(), media.EML)
    with pytest.raises(NeedsOcr):
        clean(Job(capture, "a.eml", None, CleaningSettings(pictures=True), Template()))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just a note.", "no mail headers"),
        ("Content-Type: application/pkcs7-mime\n\nAAAA", "encrypted"),
        (
            "".join(f"Content-Type: multipart/mixed; boundary=b{n}x\n\n--b{n}x\n" for n in range(40)),
            "30 deep",
        ),
    ],
    ids=["not mail", "encrypted", "nested"],
)
def test_mail_that_cannot_be_read_fails_with_its_cause(content, cause):
    with pytest.raises(ItemError, match=cause):
        cleaned(content, "a.eml")


def test_malformed_headers_do_not_lose_the_message():
    raw = 'Subject: Größe\nFrom: "\nTo: a@, <@>, :;;\nDate: soon\nContent-Type: text/plain; charset=nope\n\nHello.'
    document = cleaned(raw, "a.eml")
    assert (document.title, to_markdown(document.blocks[-1:])) == ("Größe", "Hello.")


def test_a_scanned_attachment_is_read_by_ocr_or_named(program):
    program("tesseract")
    data = message(pdf=printing.pdf(printing.scan())).as_bytes()
    assert "loading dock" in printing.body(data, "a.eml")
    assert "needs OCR" in printing.body(data, "a.eml", ocr="none").partition("file.pdf")[2]


@pytest.mark.parametrize("name", ["Content-Type", "content-disposition"])
def test_an_endless_mime_header_is_refused(name):
    with pytest.raises(ItemError, match="header of over 4,000 characters"):
        body(f"Subject: Keys\n{name}: text/plain" + ';\r\n "a"<b>' * 500 + "\n\nAsk Ann.", "a.eml")
