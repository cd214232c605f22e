"""What holds for each of the formats that intranets hold."""

from email.message import EmailMessage

import pytest

from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning import test_epub, test_exports, test_msg, test_notebook, test_openapi, test_rtf
from kb_assets_tests.cleaning.files import body, cleaned
from kb_assets_tests.cleaning.office import test_cell_formats
from kb_assets_tests.cleaning.office.samples.make import sample
from kb_assets_tests.standins.site import Site

SENTENCE = "The café’s naïve rule costs €5."
TEXTS = {
    "a.rtf": test_rtf.rtf(f"\n{SENTENCE}\\par\n"),
    "a.ipynb": test_notebook.notebook({"cell_type": "markdown", "source": SENTENCE}),
    "a.yaml": test_openapi.API.replace("Replace a crate", SENTENCE),
    "a.json": f'{{"openapi": "3.0.0",\n"info": {{"description": "{SENTENCE}"}},\n"paths": {{}}}}',
    "a.mht": test_exports.mhtml(page=f"<p>{SENTENCE}"),
    "a.doc": f"<html>\n<p>{SENTENCE}",
    "a.xls": test_cell_formats.XML.replace("Latch", SENTENCE),
}
FILES = {
    **{name: (sample(name), "Pay rent") for name in ("kiln.doc", "kiln.odt", "kiln.rtf")},
    **{name: (sample(name), "Book first") for name in ("deck.ppt", "deck.odp")},
    **{name: (TEXTS[name].encode(), SENTENCE) for name in ("a.ipynb", "a.yaml", "a.json", "a.mht")},
    "a.epub": (test_epub.BOOK, "Herons wade."),
    "a.msg": (test_msg.msg({test_msg.TEXT: "We are shut."}), "We are shut."),
}


@pytest.mark.parametrize("name", TEXTS)
def test_encodings_byte_order_marks_and_line_ends_make_no_difference(name):
    expected = to_markdown(cleaned(TEXTS[name], name).blocks)
    assert SENTENCE in expected
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for newline in ("\n", "\r\n", "\r"):
            data = TEXTS[name].replace("\n", newline).encode(encoding)
            assert to_markdown(cleaned(data, name).blocks) == expected, (encoding, newline)


@pytest.mark.parametrize("name", FILES)
def test_it_is_read_as_an_attachment(name):
    data, words = FILES[name]
    mail = EmailMessage()
    mail["Subject"] = "Files"
    mail.add_attachment(data, "application", "octet-stream", filename=name)
    assert words in body(mail.as_bytes(), "a.eml")


def test_it_is_read_from_the_web_under_the_type_that_servers_state(project):
    stated = {
        "kiln.rtf": "text/rtf",
        "a.ipynb": "application/json",
        "a.yaml": "text/yaml",
        "a.mht": "message/rfc822",
    }
    with Site() as site:
        for name, (data, _) in FILES.items():
            site.answer(f"/{name}", 200, {"Content-Type": stated.get(name, "application/octet-stream")}, data)
        rows = project.kb("preview", "--json", *(f"{site.url}/{name}" for name in FILES)).lines
    assert [
        name for name, row in zip(FILES, rows, strict=True) if FILES[name][1] not in (row["markdown"] or "")
    ] == []
