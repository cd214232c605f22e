import json

import pytest

from kb_assets.model.errors import ItemError
from kb_assets_tests.cleaning.files import body, cleaned, dropped


def notebook(*cells):
    return json.dumps(
        {"cells": cells, "metadata": {"language_info": {"name": "python"}}}, ensure_ascii=False, indent=1
    )


def code(source, *outputs, tags=()):
    return {"cell_type": "code", "source": source, "outputs": outputs, "metadata": {"tags": tags}}


def test_text_code_and_results_are_read_in_order():
    table = "<table><tr><th>Meter</th><th>kWh</th></tr><tr><td>A</td><td>12</td></tr></table>"
    content = notebook(
        {"cell_type": "markdown", "source": ["# Meters\n", "Load them *first*."]},
        code(
            ["if ready:\n", "    load()"],
            {"name": "stdout", "text": ["10%\r100%\n", "\x1b[32mdone\x1b[0m\n"]},
        ),
        code("meters", {"data": {"text/plain": "A 12", "text/html": [table]}}),
    )
    assert body(content, "a.ipynb") == (
        "Load them *first*.\n\n```python\nif ready:\n    load()\n```\n\n```output\n100%\ndone\n```\n\n"
        "```python\nmeters\n```\n\n| Meter | kWh |\n| --- | --- |\n| A | 12 |"
    )


def test_noise_and_removed_cells_are_dropped_by_name():
    content = notebook(
        code("login()", {"text": "Welcome"}, tags=["remove_cell"]),
        code("plot()", {"data": {"text/plain": "<Axes>"}}, {"name": "stderr", "text": "Careful"}),
        code("count()", {"text": "7\n" * 201}, {"ename": "KeyError", "evalue": "a"}),
    )
    assert "Welcome" not in body(content, "a.ipynb")
    assert dropped(content, "a.ipynb") == [
        ("cell tagged for removal", "login()"),
        ("name of an object", "<Axes>"),
        ("warnings and progress", "Careful"),
        ("rest of a long output", "7"),
        ("traceback", "KeyError: a"),
    ]


def test_the_older_format_is_read():
    cells = [{"cell_type": "heading", "source": "Meters"}, {"cell_type": "code", "input": "load()"}]
    assert body(json.dumps({"worksheets": [{"cells": cells}]}), "a.ipynb") == "```\nload()\n```"


@pytest.mark.parametrize(
    "content", [notebook(code("a"))[:-9], "{}", '{"cells": [1]}', '{"x":' + "[" * 100_000]
)
def test_what_is_no_notebook_fails_by_name(content):
    with pytest.raises(ItemError, match="notebook"):
        cleaned(content, "a.ipynb")
