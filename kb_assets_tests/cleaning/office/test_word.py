import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model import media
from kb_assets.model.blocks import Paragraph, literal
from kb_assets.model.items import Capture
from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning.files import accounted, body, cleaned, dropped
from kb_assets_tests.cleaning.office.files import archive, docx, p, parts_of, png, r

PICTURE = '<w:r><w:drawing><x:docPr descr="{}"/><a:blip r:embed="image"/></w:drawing></w:r>'


def read(content, **parts):
    return body(docx(content, **parts), "a.docx")


def scheme(key, *levels):
    written = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text) in enumerate(levels)
    )
    return (
        f'<w:abstractNum w:abstractNumId="{key}">{written}</w:abstractNum>'
        f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>'
    )


def test_a_content_control_and_an_insertion_are_kept_in_order_and_a_deletion_is_not():
    content = (
        f"{r('Pay ')}<w:sdt><w:sdtContent>{r('the supplier ')}</w:sdtContent></w:sdt>"
        f"<w:ins>{r('in 30 days')}</w:ins><w:del><w:r><w:delText>in 60 days</w:delText></w:r></w:del>"
        f"<w:moveFrom>{r('moved away')}</w:moveFrom>{r('hidden', '<w:vanish/>')}{r('.')}"
    )
    assert read(p(content)) == "Pay the supplier in 30 days."


def test_fields_page_breaks_and_equations_keep_their_text():
    half = "<m:oMath><m:f><m:num><m:t>1</m:t></m:num><m:den><m:t>n</m:t></m:den></m:f></m:oMath>"
    content = f"{r('See ')}<w:fldSimple>{r('Table 2')}</w:fldSimple><w:r><w:br w:type='page'/></w:r>"
    assert read(p(content + half)) == "See Table 2  \n$\\frac{1}{n}$"


def test_a_text_box_appears_once_after_its_paragraph():
    box = f"<w:txbxContent>{p('In the box.')}</w:txbxContent>"
    both = f"<mc:Choice><w:drawing>{box}</w:drawing></mc:Choice><mc:Fallback><w:pict>{box}</w:pict></mc:Fallback>"
    content = f"{r('Before ')}<w:r><mc:AlternateContent>{both}</mc:AlternateContent></w:r>{r('after.')}"
    assert read(p(content)) == "Before after.\n\nIn the box."


def test_notes_and_headers_are_kept_and_page_numbers_and_contents_are_not():
    text = read(
        p("Scope 3", "TOC1") + p(r("Claim.") + '<w:r><w:footnoteReference w:id="7"/></w:r>'),
        footnotes=f'<w:footnote w:id="7">{p("The source.")}</w:footnote>',
        header=p("POL-12") + p(r("Page ") + f'<w:fldSimple w:instr="PAGE">{r("1")}</w:fldSimple>'),
        footer=p("POL-12"),
    )
    assert text == "Claim.[1]\n\n1. The source.\n\nPOL-12"


def test_code_keeps_its_indentation_and_blank_lines():
    lines = [p("def f():", "SourceCode"), p("", "SourceCode"), p("    return 1", "SourceCode")]
    inline = p(r("Call ") + r("f", '<w:rFonts w:ascii="Consolas"/>'))
    assert read(inline + "".join(lines)) == "Call `f`\n\n```\ndef f():\n\n    return 1\n```"


def test_numbers_are_those_that_word_shows():
    numbering = scheme(1, ("decimal", "%1."), ("lowerLetter", "(%2)")) + scheme(2, ("upperRoman", "Part %1"))
    content = [
        p("Guide", "Title"),
        p("Terms", "Heading1", (2, 0)),
        p("Open it.", numbered=(1, 0)),
        p("Slowly.", numbered=(1, 1)),
        p("An aside."),
        p("Close it.", numbered=(1, 0)),
        p("Lock it.", numbered=(1, 0)),
    ]
    assert read("".join(content), numbering=numbering) == (
        "## Part I Terms\n\n1. Open it.\n   - (a) Slowly.\n\nAn aside.\n\n2. Close it.\n3. Lock it."
    )


def test_a_style_that_is_based_on_a_heading_is_one():
    styles = (
        '<w:style w:styleId="b"><w:name w:val="heading 2"/><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>'
        '<w:style w:styleId="own"><w:name w:val="Clause"/><w:basedOn w:val="b"/></w:style>'
    )
    assert read(p("Intro.") + p("Fees", "own") + p("None."), styles=styles) == "Intro.\n\n## Fees\n\nNone."


def test_merged_cells_fill_the_grid_even_from_the_header():
    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc><w:tcPr>{span}</w:tcPr>{p(text)}</w:tc>' for text, span in cells)}</w:tr>"

    rows = [
        row(("Plan", '<w:vMerge w:val="restart"/>'), ("EU", ""), ("US", "")),
        row(("", "<w:vMerge/>"), ("1", ""), ("2", "")),
        row(("Pro", ""), ("free", '<w:gridSpan w:val="2"/>')),
    ]
    assert read(f"<w:tbl>{''.join(rows)}</w:tbl>").split("\n")[2:] == [
        "| Plan | 1 | 2 |",
        "| Pro | free | free |",
    ]


@pytest.mark.parametrize(
    ("alt", "kept"), [("The valve, closed", "\n\nThe valve, closed"), ("image1.png", ""), ("Picture 3", "")]
)
def test_a_picture_is_counted_and_useful_alt_text_is_kept(alt, kept):
    document = cleaned(docx(p("Look.") + p(PICTURE.format(alt)), image=png()), "a.docx")
    assert (to_markdown(document.blocks[1:]), document.unread_pictures) == ("Look." + kept, 1)


def test_a_picture_that_is_read_stands_in_its_place_once():
    class Reading(Job):
        def read_pictures(self, pictures):
            return [(Paragraph(literal("Scanned.")),) for _ in pictures]

    data = docx(p("One.") + p(PICTURE.format("")) + p("Two.") + p(PICTURE.format("")), image=png())
    document = clean(Reading(Capture(data, media.DOCX), "a.docx", None, CleaningSettings(), Template()))
    assert (to_markdown(document.blocks[1:]), document.unread_pictures) == ("One.\n\nScanned.\n\nTwo.", 0)


def test_smartart_is_a_nested_list():
    texts = "".join(
        f'<x:pt modelId="{t}"><a:p><a:r><a:t>{t}</a:t></a:r></a:p></x:pt>' for t in ("Test", "Build")
    )
    links = '<x:cxn srcId="top" destId="Build"/><x:cxn srcId="Build" destId="Test"/>'
    drawing = '<w:r><w:drawing><x:relIds r:dm="diagramData"/></w:drawing></w:r>'
    assert (
        read(p(drawing), diagramData=f'<x:pt modelId="top" type="doc"/>{texts}{links}') == "- Build\n  - Test"
    )


def test_strict_open_xml_is_read():
    parts = parts_of(docx(p("Strict.")))
    parts["word/document.xml"] = parts["word/document.xml"].replace(
        b"schemas.openxmlformats.org/wordprocessingml/2006", b"purl.oclc.org/ooxml/wordprocessingml"
    )
    assert body(archive(parts), "a.docx") == "Strict."


def test_a_style_can_hide_strike_out_or_raise_text_or_give_it_a_symbol_font():
    looks = {
        "h": "<w:vanish/>",
        "s": "<w:dstrike/>",
        "u": '<w:position w:val="6"/>',
        "g": '<w:rFonts w:ascii="Symbol"/>',
    }
    styles = "".join(
        f'<w:style w:styleId="{key}"><w:rPr>{look}</w:rPr></w:style>' for key, look in looks.items()
    )
    hidden, struck, raised, greek = (f'<w:rStyle w:val="{key}"/>' for key in looks)
    tick = '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'
    content = (
        r("no", hidden)
        + r("90", struck)
        + r(" 75")
        + r("2", raised)
        + r(" ")
        + r("m", greek)
        + r("g ")
        + tick
    )
    assert read(p(content), styles=styles) == "~~90~~ 75^2 μg ☑"


def test_a_struck_heading_stays_struck():
    assert (
        read(p("Intro.") + p(r("Old fees", "<w:strike/>"), "Heading2") + p("None.")).count("~~Old fees~~")
        == 1
    )


def test_a_bullet_that_is_a_tick_or_a_box_is_kept():
    numbering = scheme(1, ("bullet", "☑")) + scheme(2, ("bullet", "☐")) + scheme(3, ("bullet", "•"))
    items = "".join(p(text, numbered=(key, 0)) for key, text in enumerate(["Locked", "Swept", "Other"], 1))
    assert read(items, numbering=numbering) == "- ☑ Locked\n- ☐ Swept\n- Other"


def test_a_simple_field_keeps_its_link():
    field = f"""<w:fldSimple w:instr='HYPERLINK "https://example.com/a"'>{r("the form")}</w:fldSimple>"""
    assert read(p(field)) == "[the form](https://example.com/a)"


PROSE = p("The yard opens at seven, and each driver reports to the gatehouse before unloading.")


def sized(text, size, bold="<w:b/>"):
    return p(r(text, f'{bold}<w:sz w:val="{size}"/>'))


@pytest.mark.parametrize(
    ("content", "headings"),
    [
        (
            [sized("Yard", 36), PROSE, sized("Gates", 28), PROSE, sized("Keys", 36, ""), PROSE],
            "## Yard ### Gates ## Keys",
        ),
        ([sized("Gates", 20), PROSE, sized("Keys", 20), PROSE], "## Gates ## Keys"),
        ([p("Site", "Heading2"), PROSE, sized("Gates", 20), PROSE, sized("Keys", 20), PROSE], "## Site"),
        ([sized("Never smoke here.", 36), PROSE, sized("Note", 20), PROSE, sized("Site manager", 36)], ""),
    ],
    ids=["by size", "by habit", "beside styles", "mere emphasis"],
)
def test_large_or_bold_lines_are_headings_unless_they_are_only_emphasis(content, headings):
    lines = read(PROSE + "".join(content)).split("\n")
    assert " ".join(line for line in lines if line.startswith("#")) == headings


@pytest.mark.parametrize(
    "chunk",
    [
        b"<html><body><p>The roof is sound.</p></body></html>",
        "<p>The roof is sound.</p>".encode("utf-16"),
        rb"{\rtf1 The roof is sound.\par}",
        b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
        b"Content-Type: text/html\n\n<p>The roof is sound.</p>\n--b--\n",
        docx(p("The roof is sound.")),
    ],
    ids=["HTML", "UTF-16", "RTF", "MHTML", "Word"],
)
def test_a_part_that_a_report_generator_embedded_is_read_in_its_place(chunk):
    content = p("Before.") + '<w:altChunk r:id="aFChunk"/>' + p("After.")
    assert read(content, aFChunk=chunk) == "Before.\n\nThe roof is sound.\n\nAfter."


def test_embedded_content_that_cannot_be_read_is_named():
    content = (
        PROSE
        + '<w:altChunk r:id="gone"/>'
        + p('<w:r><w:object><x:OLEObject ProgID="Visio"/></w:object></w:r>')
    )
    _, account = accounted(docx(content), "a.docx")
    assert [part.kind for part in account.unread] == ["embedded part of the body", "embedded file"]


def test_a_heading_that_follows_prose_stays_below_it():
    assert read(PROSE + p("Exceptions", "Heading1") + p("None.")).endswith(
        "unloading.\n\n## Exceptions\n\nNone."
    )


WHITE = '<w:color w:val="FFFFFF"/>'


def test_white_text_on_bare_paper_is_dropped_by_name():
    data = docx(p(r("It costs") + r(" nothing, not ", WHITE) + r("4.20.")))
    assert body(data, "a.docx") == "It costs 4.20."
    assert dropped(data, "a.docx") == [("hidden text", "nothing, not")]


@pytest.mark.parametrize(
    "content",
    [
        p(r("Fares", f'{WHITE}<w:highlight w:val="black"/>')),
        f'<w:p><w:pPr><w:shd w:val="clear" w:fill="000080"/></w:pPr>{r("Fares", WHITE)}</w:p>',
        p("<w:r><w:drawing><x:anchor/></w:drawing></w:r>") + p(r("Fares", WHITE)),
    ],
    ids=["highlighted", "shaded", "before a floating picture"],
)
def test_white_text_that_may_have_a_colour_behind_it_stays(content):
    assert "Fares" in read(p("Read this first.") + content)


NAVY = '<w:pPr><w:shd w:val="clear" w:fill="000080"/></w:pPr>'


@pytest.mark.parametrize(
    ("own", "styles"),
    [
        ('<w:pPr><w:shd w:fill="000080"/></w:pPr>', ""),
        ("", f'<w:style w:type="paragraph" w:default="1" w:styleId="Normal">{NAVY}</w:style>'),
        ("", f"<w:docDefaults><w:pPrDefault>{NAVY}</w:pPrDefault></w:docDefaults>"),
    ],
    ids=["a fill with no pattern", "the default style", "the document's defaults"],
)
def test_white_text_stays_wherever_its_paragraphs_shading_is_stated(own, styles):
    data = docx(p("Read this first.") + f"<w:p>{own}{r('Fares', WHITE)}</w:p>", styles=styles)
    assert "Fares" in body(data, "a.docx")


@pytest.mark.parametrize(
    ("instruction", "drawn"),
    [(r'SYMBOL 109 \f "Symbol"', "μ"), (r"EQ \F(1,2)", " 1/2"), (r"EQ \* jc2 \o\ad(\s\up 9(えん),円)", "円")],
)
def test_a_field_that_stores_no_result_gives_what_it_draws(instruction, drawn):
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "end"))
    field = f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{end}"
    assert body(docx(p(r("Take 1") + field + r(" now."))), "a.docx") == f"Take 1{drawn} now."


def test_figures_that_a_tab_divides_do_not_read_as_one():
    content = p(r("Tin") + "<w:r><w:tab/><w:t>1</w:t><w:tab/></w:r><w:r><w:tab/></w:r>" + r("250"))
    assert body(docx(content), "a.docx") == "Tin 1 | 250"


def test_a_tab_after_a_sections_number_is_a_space():
    assert read(p("<w:r><w:t>4.2</w:t><w:tab/><w:t>30 days are due.</w:t></w:r>")) == "4.2 30 days are due."


def test_a_list_that_is_embedded_in_a_cell_stays_in_its_row():
    chunk = b'<ol><li>Slates <s>gone</s> loose<li><a href="https://x.example/">Moss</a></ol>'
    cells = f'<w:tc>{p("Roof")}</w:tc><w:tc><w:altChunk r:id="aFChunk"/><w:p/></w:tc>'
    names = f"<w:tc>{p('Part')}</w:tc><w:tc>{p('Finding')}</w:tc>"
    text = read(f"<w:tbl><w:tr>{names}</w:tr><w:tr>{cells}</w:tr></w:tbl>", aFChunk=chunk)
    assert text.endswith("| Roof | 1. Slates ~~gone~~ loose<br>2. Moss (https://x.example/) |")
