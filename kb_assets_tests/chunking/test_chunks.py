from itertools import pairwise

import pytest
from msgspec.structs import replace

from kb_assets.model.blocks import Code, Document, ListBlock, Marker, Paragraph, Quote, Span
from kb_assets_tests.chunking.documents import children, chunked, page, paragraph, prose, tokenizer
from kb_assets_tests.model.blocks import fences, h, items, p, parsed, rows, table


def test_each_section_is_a_chunk_with_its_path_and_anchor():
    link = Paragraph((Span("See "), Span("the list", strong=True, link="https://example.com/list")))
    chunks = children(
        page(p("Hello."), h(2, "Install", "install"), h(3, "Linux"), link, h(2, "Use", "use"), p("Go."))
    )
    assert [(chunk.section_path, chunk.anchor) for chunk in chunks] == [
        (("Guide",), None),
        (("Guide", "Install", "Linux"), "install"),
        (("Guide", "Use"), "use"),
    ]
    assert chunks[1].content == "## Install\n\n### Linux\n\nSee [**the list**](https://example.com/list)"
    assert chunks[1].text == "Guide > Install > Linux\nSee the list"


def test_a_heading_with_nothing_under_it_joins_a_neighbour():
    chunks = children(page(h(2, "get()"), h(2, "fetch()"), p("Both read."), h(2, "Notes")))
    assert [chunk.text for chunk in chunks] == ["Guide > fetch()\nget()\nBoth read.\nNotes"]


def test_a_document_of_only_a_title_is_one_chunk():
    assert [chunk.content for chunk in children(page())] == ["# Guide"]


def test_equal_sections_have_distinct_keys():
    first, second = children(page(h(2, "Example"), p("Same."), h(2, "Example"), p("Same.")))
    assert first.key != second.key


def test_a_split_section_overlaps_by_whole_sentences_and_a_tenth_of_the_size():
    sentences = prose(150)
    chunks = children(
        page(*(p(" ".join(sentences[i : i + 3])) for i in range(0, 150, 3))), strategy="article"
    )
    held = [[text for text in sentences if text in chunk.content] for chunk in chunks]
    assert len(chunks) > 4
    assert [chunk.text.split()[1:] for chunk in chunks] == [" ".join(texts).split() for texts in held]
    for before, after in pairwise(held):
        assert 51.2 <= tokenizer().count(" ".join(text for text in after if text in before)) < 100


@pytest.mark.parametrize(
    "form", ["第{}章では、「設定」を変更する方法を説明します。", "第{}节说明如何修改服务器的配置！"]
)
def test_chinese_and_japanese_are_cut_between_sentences(form):
    chunks = children(page(p("".join(map(form.format, range(60))))), size=128)
    assert len(chunks) > 5
    assert {(chunk.text.split("\n")[1][0], chunk.text[-1]) for chunk in chunks} == {("第", form[-1])}


def test_a_sentence_larger_than_a_chunk_keeps_its_links_and_what_is_struck_out():
    links = [Span(f"form{n}", link=f"https://forms.example/{n}/latest") for n in range(120)]
    endless = Span("archive", link="https://forms.example/" + "a/b-" * 600)
    spans = [part for link in (*links, endless) for part in (link, Span(" "))]
    chunks = children(page(Paragraph((*spans, Span("by fax", struck=True)))), strategy="article")
    content = "\n".join(chunk.content for chunk in chunks)
    assert [link.text for link in links if f"[{link.text}]({link.link})" not in content] == []
    assert "archive" in content
    assert "~~by fax~~" in content
    assert max(chunk.tokens for chunk in chunks) <= 512


def test_each_piece_of_a_large_table_opens_with_the_header_and_each_row_appears_once():
    grid = [[f"part {number}", text] for number, text in enumerate(prose(80))]
    chunks = children(page(p("Prices:"), table(["Name", "Use"], *grid)), strategy="article")
    pieces = [rows(chunk.content) for chunk in chunks]
    assert len(pieces) > 2
    assert {chunk.kind for chunk in chunks} == {"table"}
    assert all(piece[0] == ["Name", "Use"] for piece in pieces)
    assert [row for piece in pieces for row in piece[1:]] == grid


def test_each_piece_of_a_table_with_two_header_rows_names_its_columns_by_both():
    grid = [[f"part {number}", text] for number, text in enumerate(prose(80))]
    two_levels = replace(table(["Name", "2026"], ["Name", "Use"], *grid), subheaders=1)
    pieces = [rows(chunk.content) for chunk in children(page(two_levels), strategy="article")]
    assert len(pieces) > 2
    assert all(piece[0] == ["Name", "2026 Use"] for piece in pieces)
    assert [row for piece in pieces for row in piece[1:]] == grid


def test_a_row_too_large_for_any_chunk_is_written_out_with_its_labels():
    chunks = children(
        page(table(["Name", "Use"], ["small", "fits"], ["large", " ".join(prose(20))])), size=128
    )
    text = "\n".join(chunk.text for chunk in chunks)
    assert all(expected in text for expected in ["small | fits", "Name: large", "Use:\n", *prose(20)])


def test_large_code_splits_at_line_ends_into_valid_fences_with_no_overlap():
    code = "\n".join(f"\tkey_{n}:\xa0```\n    # {text}\n" for n, text in enumerate(prose(60))) + "end"
    chunks = children(page(Code(code, "yaml")), size=200)
    assert len(chunks) > 4
    assert all("````yaml\n" in chunk.content and chunk.kind == "code" for chunk in chunks)
    assert "\n".join(fence for chunk in chunks for fence in fences(chunk.content)) == code


@pytest.mark.parametrize("lines", range(4, 31, 2))
@pytest.mark.parametrize("wrap", [lambda block: block, lambda block: Quote((ListBlock(((block,),)),))])
def test_code_that_fits_is_never_split_or_repeated(lines, wrap):
    code = "\n".join(f"  x = {number};" for number in range(lines))
    chunks = children(
        page(h(2, "A rather long heading"), wrap(Code(code)), paragraph(9), wrap(Code(code))), size=128
    )
    assert [fence for chunk in chunks for fence in fences(chunk.content)] == [code, code]
    assert all(chunk.section_path[-1] == "A rather long heading" and "\n" in chunk.text for chunk in chunks)


LEAD_IN = [p("Prerequisites:"), items("A backup", "Root access"), p("To upgrade the server, do this.")]


@pytest.mark.parametrize("seed", range(8))
def test_a_procedure_stays_with_its_lead_in(seed):
    steps = items(*prose(9, seed + 50), start=1)
    chunks = children(page(paragraph(20, seed), *LEAD_IN, steps, paragraph(20, seed + 20)), size=256)
    whole = [chunk for chunk in chunks if len(parsed(chunk.content).css("ol li")) == 9]
    assert len(whole) == 1
    assert "Prerequisites:\nA backup\nRoot access\nTo upgrade" in whole[0].text


def test_a_long_procedure_splits_between_steps_and_repeats_its_lead_in():
    steps = [" ".join(prose(3, seed)) for seed in range(20)]
    chunks = children(page(*LEAD_IN, items(*steps, start=1)), size=256)
    assert len(chunks) > 3
    assert all("Prerequisites:\nA backup\nRoot access\nTo upgrade" in chunk.text for chunk in chunks)
    numbered = [line for chunk in chunks for line in chunk.content.split("\n") if line[:1].isdigit()]
    assert numbered == [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def test_prerequisites_under_their_own_heading_stay_with_the_procedure():
    task = [
        p("Upgrade yearly."),
        h(2, "Before you begin"),
        items("A backup"),
        h(2, "Steps"),
        items("Stop.", "Go.", start=1),
    ]
    chunks = children(page(*task, h(2, "Next"), p("Relax.")))
    assert [chunk.text for chunk in chunks] == [
        "Guide\nUpgrade yearly.\nBefore you begin\nA backup\nSteps\nStop.\nGo.",
        "Guide > Next\nRelax.",
    ]


def test_a_split_section_has_a_parent_whose_key_outlives_an_edit():
    def family(*extra):
        return chunked(page(p("Short."), h(2, "Long"), paragraph(60), *extra), strategy="hierarchical").chunks

    short, parent, *rest = family()
    assert (short.parent_key, parent.kind, parent.text) == (None, "parent", "")
    assert parent.content == "## Long\n\n" + " ".join(prose(60))
    assert len(rest) > 1
    assert {child.parent_key for child in rest} == {parent.key} == {family(p("Added."))[1].key}


def test_a_very_long_section_has_several_parents():
    chunks = chunked(page(paragraph(200)), strategy="hierarchical", size=64).chunks
    parents = {chunk.key: chunk for chunk in chunks if chunk.kind == "parent"}
    assert all(parent.tokens <= 8 * 64 for parent in parents.values())
    assert all(
        chunk.content[-30:] in parents[chunk.parent_key].content
        for chunk in chunks
        if chunk.key not in parents
    )


def test_each_page_of_a_pdf_is_cited_unless_a_sentence_runs_over():
    pages = [
        Marker("page=1"),
        p("One."),
        Marker("page=2"),
        p("Two runs"),
        Marker("page=3"),
        p("over."),
        h(2, "End"),
        p("Three."),
    ]
    chunks = chunked(page(*pages), "application/pdf").chunks
    assert [(chunk.anchor, chunk.text.partition("\n")[2]) for chunk in chunks] == [
        ("page=1", "One."),
        ("page=2", "Two runs\nover."),
        ("page=3", "Three."),
    ]


def test_markers_in_a_conversation_are_anchors_but_force_no_cut():
    messages = prose(90)
    blocks = [block for number, text in enumerate(messages) for block in (Marker(str(number)), p(text))]
    chunks = children(Document((h(1, "Thread"), *blocks)), strategy="article")
    assert 2 < len(chunks) < 12
    assert all(messages[int(chunk.anchor)] in chunk.content for chunk in chunks)
