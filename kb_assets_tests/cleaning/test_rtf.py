import pytest

from kb_assets_tests.cleaning.files import accounted, body

FONTS = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial Cyr;}{\f2\fcharset2 Symbol;}{\f3\fcharset128 Mincho;}}"


def rtf(content):
    return rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}{content}}}"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (r"caf\'e9 {\f1\'c4\'e0} {\f3\'89\'bf\'8a\'69}", "café Да 価格"),
        (r"\u8364?5 {\uc2\u20385\'89\'bf} {\uc0\u233 t} \u-10179?\u-8923?", "€5 価 ét 🔥"),
        (r"a \{b\} c\\d\~e\emdash f", "a {b} c\\d e—f"),
        (
            r"5 {\f2\'b3} 4 {\field{\*\fldinst SYMBOL 109 \\f \"Symbol\"}{\fldrslt}}g".replace('\\"', '"'),
            "5 ≥ 4 μg",
        ),
        (r"One{\*\unknown secret}{\pict\bin3 }}}} two", "One two"),
        (r"One.}\par Two.", "One.\n\nTwo."),
        (r"{\listtext 2.\tab}\page Close it.\par", "2. Close it."),
        (r"Tin\tab 1\tab{\b 250} g", "Tin 1 | **250** g"),
        ("One\\\nTwo", "One\n\nTwo"),
        (
            r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}} Locked",
            "☒ Locked",
        ),
        (
            r"{\pntext\f2\'b7\tab}{\*\pn\pnlvlblt{\pntxtb\'b7}}One\par{\pntext b.\tab}Two\par",
            "- One\n- b. Two",
        ),
    ],
)
def test_text_reads_as_word_shows_it(content, text):
    assert body(rtf(content), "a.rtf") == text


def test_a_row_keeps_the_shape_of_the_one_before_it():
    rows = r"\trowd\cellx1000\cellx2000\intbl Bin\cell Part\cell\row\intbl A4\cell Hinge\cell\row\pard After."
    assert body(rtf(rows), "a.rtf") == "| Bin | Part |\n| --- | --- |\n| A4 | Hinge |\n\nAfter."


def test_an_embedded_object_is_named():
    content = r"See the plan.{\object\objemb{\*\objclass Visio.Drawing}{\*\objdata 0105}{\result}}"
    assert [(part.kind, part.name) for part in accounted(rtf(content), "a.rtf")[1].unread] == [
        ("embedded file", "Visio.Drawing")
    ]


def test_a_heading_that_follows_prose_stays_below_it():
    content = r"Returns are taken for up to thirty days.\par{\outlinelevel0 Exceptions\par}None.\par"
    assert body(rtf(content), "a.rtf").endswith("days.\n\n## Exceptions\n\nNone.")
