import pytest

from kb_assets.model.errors import ItemError
from kb_assets_tests.cleaning.files import body, cleaned

CASES = {
    "roles": (
        "See :ref:`the intro <intro>`, :py:func:`~pkg.run`, :pep:`8` and `a site <https://example.com>`_.",
        "See the intro, `pkg.run`, PEP 8 and [a site](https://example.com).",
    ),
    "code": (
        ".. code-block:: python\n   :caption: run.py\n   :linenos:\n\n   def f():\n\n       return 1",
        "run.py\n\n```python\ndef f():\n\n    return 1\n```",
    ),
    "letters": ("(a) Sign.\n(b) Post.\n\nSee (b).", "- a. Sign.\n- b. Post.\n\nSee (b)."),
    "only": (
        ".. only:: html and pro\n\n   Free.\n\n.. only:: builder_html\n\n   Ask.\n\n.. ifconfig:: v > 2\n\n   New.",
        "> **Applies to: html and pro**\n>\n> Free.\n\nAsk.\n\n> **Applies to: v > 2**\n>\n> New.",
    ),
    "roman": ("II. Sign.\nIII. Post.", "- II. Sign.\n- III. Post."),
    "literal": ("Run::\n\n  make  all\n\nDone.", "Run:\n\n```\nmake  all\n```\n\nDone."),
    "note": (".. note:: It\n   goes on.", "> **Note**\n>\n> It goes on."),
    "version": (".. versionadded:: 1.2 The *flag*.", "> **Added in version 1.2**\n>\n> The *flag*."),
    "signature": (".. py:function:: run(a, *b)\n   :noindex:\n\n   Runs it.", "`run(a, *b)`\n\nRuns it."),
    "class": (".. class:: Thing\n\n   A thing.", "`Thing`\n\nA thing."),
    "unknown": (
        ".. tab:: Linux\n\n   Use apt.\n\n.. own::\n   At once.",
        "**Linux**\n\nUse apt.\n\nAt once.",
    ),
    "table": (
        "+---+---+\n| A | B |\n+===+===+\n| both  |\n+-------+",
        "| A | B |\n| --- | --- |\n| both | both |",
    ),
    "malformed": ("+---+\n| kept\n+-+", "```\n+---+\n| kept\n+-+\n```"),
    "lists": ("3. three\n4. four\n\nterm\n   Meaning.", "3. three\n4. four\n\n**term**\n\nMeaning."),
    "note reference": ("Claim [#]_.\n\n.. [#] Source.\n\n.. a comment", "Claim [1].\n\n[1]\n\nSource."),
    "markup as text": ("Use <b> here.", "Use \\<b> here."),
}


@pytest.mark.parametrize("case", CASES)
def test_markup_keeps_its_text(case):
    source, markdown = CASES[case]
    assert body(source, "a.rst") == markdown


def test_the_title_fields_and_anchors_are_read():
    document = cleaned(
        "Guide\n=====\n\n:Author: Docs team\n:Date: 2024-03-15\n\nSet up now\n-----\n\nText.", "a.rst"
    )
    assert (document.title, document.metadata.author, document.metadata.modified.day) == (
        "Guide",
        "Docs team",
        15,
    )
    assert document.blocks[-2].anchor == "set-up-now"


def test_no_other_file_is_read(tmp_path):
    (other := tmp_path / "other.txt").write_text("private,words")
    forms = ["include:: {}", "literalinclude:: {}", "csv-table::\n   :file: {}", "raw:: html\n   :file: {}"]
    assert "private" not in body(
        "Text.\n\n" + "\n\n".join(f".. {form.format(other)}" for form in forms), "a.rst"
    )


def test_runaway_nesting_is_refused():
    with pytest.raises(ItemError, match="nests"):
        cleaned("".join(f"{' ' * depth}x\n\n" for depth in range(400)), "a.rst")


def test_raw_html_is_read_and_a_tag_left_open_swallows_nothing():
    assert (
        body(".. raw:: html\n\n   <p>Five euros.</p><div hidden>\n\nAfter.", "a.rst")
        == "Five euros.\n\nAfter."
    )


def test_included_code_is_named():
    assert (
        body(".. literalinclude:: ../app.py\n   :caption: The client", "a.rst")
        == "The client: see `../app.py`"
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [("a:b" * 1_400, "word of over 4,000 characters"), ("9" * 5_000 + ". Pay", "not valid")],
)
def test_an_endless_word_or_item_number_is_refused(source, cause):
    with pytest.raises(ItemError, match=cause):
        cleaned(source, "a.rst")
    assert source in body(f"Run::\n\n  {source}", "a.rst")


def test_a_paragraph_with_endless_markup_is_refused():
    with pytest.raises(ItemError, match="2,000 marked phrases"):
        cleaned("```{eval-rst}\n" + "a *b\n" * 2_001 + "```", "a.md")
    assert body("\n".join(["- *a* `b` **c**"] * 700), "a.rst").count("**c**") == 700
