from datetime import UTC, datetime

import pytest

from kb_assets.model.blocks import Code, Heading
from kb_assets.model.errors import ItemError
from kb_assets.model.items import Metadata
from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.files import body, cleaned, dropped
from kb_assets_tests.cleaning.test_markdown_dialects import QUARTO
from kb_assets_tests.model.blocks import rows

MANUAL = """\
= {product} manual
Docs Team <docs@example.com>
v2.1, 2024-03-04: Second printing
:product: Kiln
:keywords: ovens, bread

// Ask Legal.
[[care]]
== Caring for it

Wipe *the door* of {product}.footnote:[When cold.] See <<care>> and https://example.com/a_b_c[the site^].

.oven.yaml
[source,yaml]
----
heat: 220 # <1>
  // kept
----
<1> In degrees.

== Baking times

[cols="1,1a",options="header"]
|===
|Loaf |Time
|Rye
|* 50
|===

ifdef::internal[]
Staff pay half.
endif::[]

. Heat it.
+
WARNING: It is hot.
. Bake.
** Rye first.
"""


def test_a_manual_keeps_its_structure():
    document = cleaned(MANUAL, "a.adoc")
    date = datetime(2024, 3, 4, tzinfo=UTC)
    assert document.metadata == Metadata("Kiln manual", "Docs Team", date, None, ("ovens", "bread"))
    assert [block.anchor for block in document.blocks[1:] if isinstance(block, Heading)] == [
        "care",
        "_baking_times",
    ]
    assert Code("heat: 220 # <1>\n  // kept", "yaml") in document.blocks
    markdown = body(MANUAL, "a.adoc")
    assert (
        "Wipe **the door** of Kiln.[1] See Caring for it and [the site](https://example.com/a_b_c)."
        in markdown
    )
    assert markdown.endswith("[1] When cold.")
    assert to_text(document.blocks[-2:-1]).split("\n") == [
        "Heat it.",
        "Warning",
        "It is hot.",
        "Bake.",
        "Rye first.",
    ]


@pytest.mark.parametrize(
    ("source", "name"), [(MANUAL, "a.adoc"), (QUARTO, "a.qmd")], ids=["AsciiDoc", "Quarto"]
)
def test_encodings_byte_order_marks_and_line_ends_make_no_difference(source, name):
    source += "\nThe café’s naïve rule costs €5.\n"
    expected = cleaned(source, name)
    assert "The café’s naïve rule costs €5." in to_text(expected.blocks)
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        for newline in ("\n", "\r\n", "\r"):
            assert cleaned(source.replace("\n", newline).encode(encoding), name) == expected, (
                encoding,
                newline,
            )


def test_what_is_dropped_has_a_rule():
    assert dropped(MANUAL, "a.adoc") == [
        ("condition not met", "Staff pay half."),
        ("comment", "// Ask Legal."),
    ]


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        ("_a_ **b**c `x_y_z` snake_case_name 2 * 3 * 4", "*a* **b**c `x_y_z` snake_case_name 2 * 3 * 4"),
        ("[.line-through]#30# 2^31^ C++ and C++ `+{a}*b*+`", "~~30~~ 2^31 C++ and C++ `{a}*b*`"),
        (
            "kbd:[Ctrl+S] menu:File[Save] image:a.png[A bell,20] xref:b.adoc[Ovens]",
            "`Ctrl+S` File > Save A bell Ovens",
        ),
        ("[NOTE]\n.Hot\n====\nWait.\n====", "> **Note: Hot**\n>\n> Wait."),
        ("Kiln\n====\n\nCare\n----\nWipe it.", "## Care\n\nWipe it."),
        (":hardbreaks:\n\n'`One`'\nTwo", "‘One’  \nTwo"),
        ("* [x] Lit\n* [ ] Fed", "- ☑ Lit\n- ☐ Fed"),
        ("[start=4]\n. Four\n. Five", "4. Four\n5. Five"),
        ("Heat:: In degrees.\nFan::\n  On or off.", "**Heat**\n\nIn degrees.\n\n**Fan**\n\nOn or off."),
        (" $ ls\n   -l", "```\n$ ls\n  -l\n```"),
        ("////\nHidden.\n////\nShown <b>.", "Shown \\<b>."),
        (
            "Get {oven-model} at /{user-id}, not `a {b-c}` or \\{d-e}.",
            "Get [unknown: oven-model] at /{user-id}, not `a {b-c}` or {d-e}.",
        ),
        (":v: 3\nifeval::[{v} > 2]\nNew.\nendif::[]\nifndef::v[Old.]", "New."),
    ],
)
def test_markup_becomes_markdown(source, markdown):
    assert body(source, "a.adoc") == markdown


@pytest.mark.parametrize(
    "table",
    [
        "|===\n|Loaf |Gas |Wood\n\n|Rye 2+|50\n|Bun |9 |a\\|b\n|===",
        '[%header,cols="3*"]\n|===\n|Loaf\n|Gas\n|Wood\n\n|Rye\n2*|50\n\ns|Bun\n>|9\n|a\\|b\n|===',
        ',===\nLoaf,Gas,Wood\n\nRye,50,50\nBun,9,"a|b"\n,===',
    ],
)
def test_cells_flow_into_rows(table):
    assert rows(body(table, "a.adoc")) == [["Loaf", "Gas", "Wood"], ["Rye", "50", "50"], ["Bun", "9", "a|b"]]


def test_a_cell_that_spans_rows_is_repeated():
    table = "|===\n|Oven |Loaf\n\n.2+|Gas |Rye\n|Bun\n|Wood |Pie\n|==="
    assert rows(body(table, "a.adoc"))[1:] == [["Gas", "Rye"], ["Gas", "Bun"], ["Wood", "Pie"]]


@pytest.mark.parametrize(
    "source",
    [
        "".join(f"{'=' * width}\n" for width in range(4, 100)) + "Deep.",
        ":a: 0123456789\n" + ":a: {a}{a}{a}{a}\n" * 30 + "\n{a}",
        "|===\n" + "999*|a " * 2000 + "\n|===",
    ],
    ids=["nesting", "attributes", "cells"],
)
def test_runaway_input_is_refused(source):
    with pytest.raises(ItemError, match="the limit"):
        cleaned(source, "a.adoc")


def test_a_footnote_may_touch_the_word_before_it():
    source = "= Fees\n\nIt costs 10footnote:[Before tax.] a day."
    assert body(source, "a.adoc") == "It costs 10[1] a day.\n\n[1] Before tax."
    assert dropped(source, "a.adoc") == []


def test_an_icon_in_a_cell_says_yes_or_no():
    source = "= Ovens\n\n|===\n|Part |Small |Large\n\n|Fan |icon:times[] |icon:check[role=green]\n|==="
    assert body(source, "a.adoc").endswith("| Fan | ✗ | ✓ |")


def test_a_nested_list_with_a_style_does_not_end_the_outer_one():
    lines = body("= Steps\n\n. Mix\n[loweralpha]\n.. Flour\n. Bake", "a.adoc").splitlines()
    assert (lines[0], lines[-1]) == ("1. Mix", "2. Bake")
