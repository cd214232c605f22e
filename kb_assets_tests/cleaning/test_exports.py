import pytest

from kb_assets.model.errors import ItemError
from kb_assets_tests.cleaning.files import body, cleaned

PAGE = "<nav><a href=3D'/'>Home</a></nav><main><p>The caf=E9 opens at <a href=3D'hours'>ni=\nne</a>."


def mhtml(headers="", page=PAGE):
    return (
        f'{headers}MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
        "Content-Type: text/html; charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n"
        f"Content-Location: https://example.com/cafe/\n\n{page}\n--b\nContent-Type: text/css\n\np {{}}\n--b--\n"
    )


def test_a_browsers_snapshot_is_cleaned_as_the_page_that_it_was():
    snapshot = mhtml(
        "From: <Saved by Blink>\nSnapshot-Content-Location: https://example.com/cafe/\nSubject: Rota\n"
    )
    assert body(snapshot, "a.mhtml") == "The café opens at [nine](https://example.com/cafe/hours)."


@pytest.mark.parametrize("name", ["a.mht", "a.doc", "a.xls"])
def test_an_export_is_kept_whole(name):
    export = mhtml(
        "Subject: Exported From Confluence\n", "<title>Rota</title><p><a href=3D'a'>Only a link</a>"
    )
    assert (cleaned(export, name).title, body(export, name)) == ("Rota", "[Only a link](a)")


def test_an_archive_that_was_cut_short_fails():
    with pytest.raises(ItemError, match="cut short"):
        cleaned(mhtml()[:-60], "a.mht")


@pytest.mark.parametrize("name", ["a.doc", "a.rtf", "a.docx", "a.pdf", "a.txt"])
def test_a_page_under_a_documents_name_is_read(name):
    page = "<!DOCTYPE html><html><body><h1>Rota</h1><p>The late shift locks the side door at ten.</p></body></html>"
    assert body(page, name) == "The late shift locks the side door at ten."


def test_a_note_that_begins_like_a_mail_stays_a_note():
    assert body("From: Stores\nSubject: Keys\nBcc: Audit\n\nThey are lost.", "a.txt").count("Audit") == 1


def test_a_title_across_an_exported_table_is_not_its_header():
    page = b"<table><tr><td colspan=2>Fees<tr><td>Zone<td>Fee<tr><td>North<td>12</table>"
    assert body(page, "a.xls") == "Fees\n\n| Zone | Fee |\n| --- | --- |\n| North | 12 |"
