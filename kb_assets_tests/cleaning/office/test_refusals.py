import struct

import pytest

from kb_assets.cleaning.signatures import OLE
from kb_assets.model.errors import ItemError, Skip
from kb_assets_tests.cleaning.files import cleaned
from kb_assets_tests.cleaning.office.files import archive, compound, docx, odt, p, parts_of, xlsx
from kb_assets_tests.cleaning.office.samples.make import sample

WORD = docx(p("Text."))
EXCEL = xlsx(lambda book: book.add_worksheet().write(0, 0, "Text."))
SUFFIXES = ["docx", "pptx", "xlsx", "xls", "ods", "doc", "ppt", "odt", "odp", "rtf", "epub", "msg"]
HUGE_SPAN = (
    '<table:table><table:table-row><table:table-cell table:number-columns-spanned="99999" '
    'table:number-rows-spanned="99999"/></table:table-row></table:table>'
)


def claiming(data, size):
    at = data.rindex(b"PK\x01\x02") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


def with_entity(data, part):
    parts = parts_of(data)
    markup = parts[part].rpartition(b"?>")[2].replace(b"Text.", b"&e;")
    return archive({**parts, part: b'<!DOCTYPE d [<!ENTITY e "expanded">]>' + markup})


CASES = {
    "encrypted": ("a.docx", OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted.*open copy"),
    "another old format": ("a.docx", compound({"VisioDocument": b"x"}), "old format"),
    "other XML": ("a.xls", b"<report><row/></report>", "but HTML or XML"),
    "a failed download": (
        "a.pdf",
        b"<html><title>Page not found</title><h1>Page not found</h1>",
        "download it again",
    ),
    "a sign-in page": (
        "a.doc",
        b"<html><title>Sign in</title><form><input type=password></form>",
        "download it again",
    ),
    "a notice": ("a.pdf", b"<html>Sign in</html>", "download it again"),
    "an outage": ("a.doc", b"<html><h1>503</h1><p>Service unavailable</p>", "download it again"),
    "a few words": ("a.doc", b"Access denied", r"not a \.doc file"),
    "a .doc cut short": ("a.doc", sample("kiln.doc")[:6000], "damaged"),
    "a .ppt cut short": ("a.ppt", sample("deck.ppt")[:6000], "damaged"),
    "an .rtf cut short": ("a.rtf", sample("kiln.rtf")[:6000], "cut short"),
    "an encrypted .doc": (
        "a.doc",
        compound({"WordDocument": struct.pack("<HH6xH", 0xA5EC, 193, 0x100)}),
        "encrypted",
    ),
    "Word 95": ("a.doc", compound({"WordDocument": struct.pack("<HH8x", 0xA5DC, 104)}), "Word 95"),
    "deep RTF": ("a.rtf", b"{\\rtf1" + b"{" * 5000 + b"}" * 5001, "over 200 deep"),
    "deep RTF tables": ("a.rtf", rb"{\rtf1\itap99999999 x\par}", "nests tables"),
    "a huge span": ("a.odt", odt(HUGE_SPAN), "table spans"),
    "an .odt that expands": ("a.odt", claiming(odt(""), 2_000_000_000), "expands to over"),
    "an .odt entity": ("a.odt", with_entity(odt("<text:p>Text.</text:p>"), "content.xml"), "XML entities"),
    "an archive": ("a.docx", archive({"a.txt": "x"}), "ZIP archive"),
    "cut short": ("a.docx", WORD[:-40], "damaged.*save it again"),
    "broken XML": ("a.docx", docx("<w:p>"), "damaged"),
    "expansion": ("a.docx", claiming(WORD, 2_000_000_000), "expands to over 1,000 MB"),
    "much XML": ("a.docx", claiming(WORD, 200_000_000), "100 MB of XML"),
    "nesting": ("a.docx", docx("<w:sdt>" * 300 + "</w:sdt>" * 300), "deeper than the limit"),
    "nested tables": (
        "a.docx",
        docx("<w:tbl><w:tr><w:tc>" * 80 + p("x") + "</w:tc></w:tr></w:tbl>" * 80),
        "nests",
    ),
    "Word entity": ("a.docx", with_entity(WORD, "word/document.xml"), "XML entities"),
    "Excel entity": ("a.xlsx", with_entity(EXCEL, "xl/sharedStrings.xml"), "XML entities"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_that_cannot_be_read_fails_with_its_cause(case):
    name, data, message = CASES[case]
    with pytest.raises(ItemError, match=message):
        cleaned(data, name)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_lock_file_is_skipped_and_an_unfinished_copy_fails(suffix):
    with pytest.raises(Skip, match="lock file"):
        cleaned(b"\x09Docs team", f"~$a.{suffix}")
    with pytest.raises(ItemError, match="no bytes"):
        cleaned(b"", f"a.{suffix}")


@pytest.mark.parametrize("name", ["sitemap.xml", "a.json", "a.yaml"])
def test_data_files_stay_unsupported(name):
    with pytest.raises(Skip, match="unsupported type"):
        cleaned("x", name)
