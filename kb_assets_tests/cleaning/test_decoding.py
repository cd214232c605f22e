import io
import random
import zipfile
from contextlib import suppress

import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Capture
from kb_assets.model.render import to_text
from kb_assets.support.decoding import AmbiguousEncodingError, decode
from kb_assets_tests.cleaning.files import accounted, body, cleaned

TEXT = "It’s the café’s naïve rule: pay €5 – “today”.\n\n```\na\nb\n```"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32-be", "cp1252"])
def test_encodings_and_line_ends_give_the_same_text(encoding, newline):
    assert body(TEXT.replace("\n", newline).encode(encoding)) == TEXT


def test_an_accent_late_in_a_long_file_is_read():
    assert body("word " * 60_000 + "café", "long.txt").endswith(" café")


def test_terminal_colours_are_not_text():
    assert body("The build \x1b[1;32mpassed\x1b[0m today.", "log.txt") == "The build passed today."


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(zipfile.ZipInfo("a.txt"), "Plain words. " * 500)
    return archive.getvalue()


@pytest.mark.parametrize(
    "data",
    [b"\x7fELF\2\1\1" + bytes(9) + b"\3\0>\0", zipped(), random.Random(0).randbytes(2000)],
    ids=["program", "zip", "random"],
)
def test_binary_content_fails_with_the_fix(data):
    with pytest.raises(ItemError, match=r"binary data.*exclude it"):
        body(data)


DECLARED = [
    ("utf-8", "It’s the café ".encode() + b"\x92s", "It’s the café \ufffds"),
    ("utf-8", "It’s the café ".encode() + b"\x92s.", "It’s the café \ufffds."),
    ("utf-8", "café".encode("utf-16"), "café"),
    ("iso-8859-1", b"Tea,\xa33 \x93hot\x94", "Tea,£3 “hot”"),
    ("iso-8859-1", "café".encode(), "café"),
    ("windows-1252", "“THE CAFÉ” is £5".encode("cp1252"), "“THE CAFÉ” is £5"),
    ("windows-1252", "Spaß… à la carte".encode("cp1252"), "Spaß… à la carte"),
    ("utf-16", b"Plain words.", "Plain words."),
    ("utf-7", "The café is shut.".encode("utf-7"), "The café is shut."),
    ("shift_jis", "髙橋 C:\\temp ~".encode("cp932"), "髙橋 C:\\temp ~"),
    ("euc-kr", "똠방 가격".encode("cp949"), "똠방 가격"),
    ("iso-8859-9", "“İş” €5".encode("cp1254"), "“İş” €5"),
    ("tis-620", "“ภาษา”".encode("cp874"), "“ภาษา”"),
    ("windows-1250", "Ł3".encode("cp1250"), "Ł3"),
    ("gb2312", "价格表".encode("gbk"), "价格表"),
    ("iso-2022-jp", "価格表".encode("iso-2022-jp"), "価格表"),
    ("no-such-charset", "café".encode(), "café"),
]


@pytest.mark.parametrize(("charset", "data", "text"), DECLARED)
def test_a_page_is_read_in_its_declared_charset_unless_it_is_plainly_unicode(charset, data, text):
    job = Job(Capture(data, "text/html", charset), "a.html", None, CleaningSettings(), Template())
    assert to_text(clean(job).blocks[1:]) == text


@pytest.mark.parametrize(("charset", "data", "text"), DECLARED)
def test_so_is_a_mail(charset, data, text):
    assert body(f"Content-Type: text/plain; charset={charset}\n\n".encode() + data, "a.eml").strip() == text


@pytest.mark.parametrize(
    "value", ["£7", "€7", "¥700", "25 µl", "4°C", "9 m²", "2 m³", "±2", "½ pint", "§ 12"]
)
@pytest.mark.parametrize("rows", [1, 2, 60])
def test_signs_in_a_windows_csv_are_western(value, rows):
    table = "part,value\n" + "".join(f"p{number},{value}\n" for number in range(rows))
    assert f"| p0 | {value} |" in body(table.encode("cp1252"), "parts.csv")


@pytest.mark.parametrize("value", ["0.3 W/m²K", "2 J/m³K", "5mm±2", "Acme®Pro", "Red•Green", "A4×2"])
def test_so_are_signs_that_touch_a_letter(value):
    assert f"| wall | {value} |" in body(f"part,value\r\nwall,{value}\r\n".encode("cp1252"), "parts.csv")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Proszę zamknąć drzwi, gdy wychodzą państwo z biura. Klucz należy oddać w środę."),
        ("cp1251", "Пожалуйста, закрывайте дверь, когда уходите."),
        ("cp932", "帰るときは必ずドアを閉めてください。"),
        ("iso-2022-jp", "帰るときは必ずドアを閉めてください。"),
        (
            "mac-roman",
            "Die Tür zum Büro muss für Gäste geöffnet bleiben. Später können Sie über den Hof zurück.",
        ),
        ("ascii", "The voucher is x+AGEAYgBj-y, and ~{<:Ky2;S{#,~} is its mask."),
    ],
)
def test_the_code_page_of_a_sentence_is_detected(encoding, text):
    assert to_text(cleaned(text.encode(encoding), "note.txt").blocks[1:]) == text


@pytest.mark.parametrize("newline", ["\n", "\r"])
def test_windows_1252_wins_a_near_tie_with_the_code_pages_of_dos_and_the_mac(newline):
    text = '{\n"cells": [{"cell_type": "markdown",\n"source": "The café’s naïve rule costs €5."}]}'
    assert "The café’s naïve rule costs €5." in body(text.replace("\n", newline).encode("cp1252"), "a.txt")


ENGLISH = "Visitors sign in at the desk, and wear a badge.\n" * 9


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", "Пожалуйста, закрывайте дверь"),
        ("cp1253", "Παρακαλώ κλείστε την πόρτα"),
        ("gb18030", "离开时请关好门窗，并把钥匙交给前台"),
        ("cp1252", "São Paulo, François and Peña"),
    ],
)
def test_a_few_foreign_words_in_english_text_decide_its_code_page(encoding, words):
    assert words in body(f"{ENGLISH}The sign says: {words}.".encode(encoding))


@pytest.mark.parametrize("stray", ["\0", "\x1a"], ids=["NUL", "the end mark of DOS"])
def test_one_control_character_does_not_make_a_file_binary(stray):
    assert "café" in body(f"{ENGLISH}Meet in the café.\n{stray}".encode("cp1252"), "a.txt")


@pytest.mark.parametrize(
    ("encoding", "text"), [("utf-16-le", "The guests’ “5” costs € 20."), ("utf-16", "ハロー、「あ」〰〰")]
)
def test_utf_16_is_read_whatever_its_bytes_look_like(encoding, text):
    assert body(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(
            ("cp1250", words)
            for words in ("hlavička, problém", "zapisać opcję", "zapisał", "mogućnosti", "več")
        ),
        *(("cp1257", words) for words in ("izmērs lietotāju", "norāde kādu", "nėra")),
        *(("cp1250", name) for name in ("Dvořák", "Němec", "Erdős", "Kovačević", "Bălan")),
        ("cp1252", "già, profondità, Qualità, unità, modalità, età, proprietà, attività"),
        ("cp1254", "eşleşen kısa"),
        ("cp1253", "στην"),
        ("cp1251", "да на"),
        ("cp866", "не а"),
        *(("iso8859-2", words) for words in ("Błąd", "BŁĄD", "Síť")),
        *(("cp1250", words) for words in ("już", "Łańcuch", "WARTOŚĆ")),
        *(("cp1250", words) for words in ("zadań", "Gdańsk", "Pawłowska", "Łukaszewicz", "Křížová")),
        *(("cp1252", words) for words in ("Müller, Peña, José", "Tromsø", "«Sí» ¡Hola!", "£££", "GBP£5")),
        ("mac-roman", "Öffnen"),
    ],
)
def test_words_too_few_to_tell_are_read_right_or_refused(encoding, words):
    with suppress(AmbiguousEncodingError):
        assert words in body(f"{ENGLISH}Ask for {words}.".encode(encoding))


@pytest.mark.parametrize(
    "names",
    [
        "José",
        "Müller|José",
        "può|modalità|verrà",
        "François|Hélène|Jérôme",
        "João|Conceição",
        "Søren|Åsa|Kjær",
        "MÜNCHEN|ÉVRY|Größe",
        "crème brûlée|déjà vu|cœur",
        "può|è|quantità|è|più|è",
        "O’Brien|½ pint|¿Qué?|1º",
        "yes—no",
    ],
)
def test_a_small_csv_with_a_few_accents_is_read_as_excel_saves_it(names):
    table = "name,count\r\n" + "".join(f"{name},3\r\n" for name in names.split("|"))
    assert body(table.encode("cp1252"), "a.csv") == body(table, "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_page_that_says_utf_8_may_have_been_saved_otherwise(encoding):
    assert (
        body('<meta charset="utf-8"><p>The café costs €5.'.encode(encoding), "a.html") == "The café costs €5."
    )


def test_a_page_is_read_in_the_charset_of_its_meta_element():
    assert (
        body('<meta charset="iso-8859-15"><p>It is 5 € now.'.encode("iso-8859-15"), "a.html")
        == "It is 5 € now."
    )


@pytest.mark.parametrize(
    ("charset", "words"), [("shift_jis", "C:\\temp"), ("cp037", "plain words"), ("windows-1251", "a café")]
)
def test_a_meta_element_that_a_text_only_quotes_declares_nothing(charset, words):
    text = f'Write `<meta charset="{charset}">` for {words}.'
    assert decode(Capture(text.encode("cp1252"), "text/markdown")) == text


@pytest.mark.parametrize(
    "data",
    [
        "The entrée in Málaga is €9.\n".encode() * 30 + b"It\x92s good.",
        "jméno\nDvořák\n".encode("cp1250"),
        f"{ENGLISH}Ask for Małgosia.".encode("cp1250"),
        f"{ENGLISH}Ask for і є.".encode("cp1251"),
        f"{ENGLISH}Ask for в с.".encode("koi8-r"),
    ],
    ids=["stray byte", "too short", "one name", "letters like signs", "lone letters"],
)
def test_an_ambiguous_file_fails_and_names_the_setting(data):
    with pytest.raises(ItemError, match=r"`cleaning`, as in `encoding: "):
        body(data)


GUESSED = "was read as windows-1252, which is a guess; confirm or correct that with `encoding`"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Ask Siobhán."),
        ("a.md", "Ask Siobhán."),
        ("a.csv", "name,desk\nSiobhán,4"),
        ("a.html", "<p>Ask Siobhán."),
        ("a.eml", "Subject: Keys\n\nAsk Siobhán."),
        ("a.mht", "Content-Type: text/html\n\n<p>Ask Siobhán."),
    ],
)
def test_a_guess_is_named_in_every_format(name, text):
    document, account = accounted(text.encode("cp1252"), name)
    [loss] = account.losses(document.blocks)
    assert loss.startswith(GUESSED)
    assert "Siobhán" in to_text(document.blocks)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["Ask Ann.", "Ask Siobhán for £7."])
def test_unicode_is_no_guess(text, encoding):
    document, account = accounted(text.encode(encoding), "a.txt")
    assert to_text(document.blocks[1:]) == text
    assert account.losses(document.blocks) == ()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", ["Ask Ann for the keys.", "Ask Siobhán for the keys."])
def test_but_it_is_without_its_byte_order_mark(text, encoding):
    guesses = []
    assert decode(Capture(text.encode(encoding), "text/plain"), None, guesses.append) == text
    assert guesses == [GUESSED.replace("windows-1252", encoding)]


@pytest.mark.parametrize("text", ["ID3 tags name the artist.", "GIF89a is a format.", "a\x01\x02\x03 b"])
def test_plain_text_is_not_taken_for_a_binary_format(text):
    assert decode(Capture(text.encode(), "text/plain")) == text


def test_a_stray_byte_fails_a_file_even_after_more_words_than_are_judged():
    data = "".join(f"café {number}\n" for number in range(20_000)).encode() + b"caf\xe9\n"
    with pytest.raises(AmbiguousEncodingError):
        decode(Capture(data, "text/plain"))


def test_the_receipt_and_explain_name_a_guess_until_the_encoding_is_set(project):
    long = "Пожалуйста, закрывайте дверь, когда уходите, и отдавайте ключи охране на первом этаже."
    project.write_all(
        "docs", {"short.txt": "Ask Siobhán.".encode("cp1252"), "long.txt": long.encode("cp1251")}
    )
    project.write("faq.csv", "id,body\n1,Ask Siobhán.\n".encode("cp1252"))
    docs, faq = {"type": "files", "path": "docs"}, {"type": "records", "path": "faq.csv"}
    project.configure({"docs": docs, "faq": faq})
    receipt = " ".join(project.kb("refresh").output.split())
    assert f"short.txt: {GUESSED}" in receipt
    assert f"faq.csv {GUESSED}" in receipt
    assert "long.txt: was read as windows-1251, which is a guess" in receipt
    assert GUESSED in " ".join(project.kb("explain", "short.txt").output.split())

    setting = {"encoding": "cp1252"}
    project.configure({"docs": docs | {"cleaning": setting, "exclude": "long.txt"}, "faq": faq | setting})
    assert "which is a guess" not in " ".join(project.kb("refresh").output.split())


def test_the_encoding_setting_reads_an_ambiguous_file_and_leaves_unicode_alone(project):
    names = "jméno,a\nDvořák,1\n"
    project.write_all("docs", {"old.csv": names.encode("cp1250"), "new.txt": "Ask Søren for the keys."})
    project.configure({"docs": {"type": "files", "path": "docs", "cleaning": {"encoding": "windows-1250"}}})
    project.refresh()
    assert "Dvořák" in project.text()
    assert "Søren" in project.text()


def test_an_export_of_records_has_the_setting_too(project):
    project.write("faq.csv", "id,body\n1,Dvořák\n".encode("cp1250"))
    project.configure({"faq": {"type": "records", "path": "faq.csv"}})
    assert "`encoding: windows-1252`" in project.kb("refresh").output
    project.configure({"faq": {"type": "records", "path": "faq.csv", "encoding": "cp1250"}})
    project.refresh()
    assert "Dvořák" in project.text()


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValueError, match="'western' is not a known encoding"):
        CleaningSettings(encoding="western")
