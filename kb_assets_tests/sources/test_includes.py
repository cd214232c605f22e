"""What a page's includes become, and what they may not read."""

import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_markdown
from kb_assets.sources.base import Previous
from kb_assets.sources.folder import Folder
from kb_assets.sources.includes import Includer

CODE = "import os\n\n# --8<-- [start:heat]\ndef heat():\n    return 220\n# --8<-- [end:heat]\n"
FILES = {
    "parts/hot.md": "---\ntitle: Unseen\n---\nIt is *hot*.\n",
    "two.md": "One.",
    "parts/two.md": "One.\n\nTwo.\n",
    "parts/_door.mdx": "import Hot from './hot.md';\n\nShut the {props.thing}.\n\n<Hot />\n",
    "parts/hot.rst": "It is *hot*.\n\n.. cut\n\nUnseen.\n",
    "parts/loaves.csv": "Loaf,Time\nRye,50\n",
    "parts/hot.adoc": "= Heat\n\n// tag::hot[]\nIt is _hot_.\n// end::hot[]\nMore.\n",
    "modules/ROOT/partials/hot.adoc": "It is _hot_.",
    "layouts/shortcodes/hot.html": "It is *hot*.",
    "layouts/shortcodes/clever.html": "{{ .Inner }}",
    "_includes/hot.md": "It is *hot*.",
    ".gitbook/includes/hot.md": "---\ntitle: hot\n---\n\nIt is *hot*.",
    "parts/care.md": "# Care\n\n```sh\n# wipe\n```",
    "parts/_box.mdx": "Give the {props.thing} `{thing}`:\n\n```jsx\n<p>{children}</p>\n```",
    "oven.py": CODE,
}
HOT = "It is *hot*."
HEAT = "```py\ndef heat():\n    return 220\n```"


def read(root, name, text, files=FILES):
    """Capture a page from a folder, and clean it. Return its Markdown, and what could not be included."""
    for path, content in {**files, name: text}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode() if isinstance(content, str) else content)
    job = Job(Includer(Folder(root), Previous()).capture(name), name, None, CleaningSettings(), Template())
    return to_markdown(clean(job).blocks[1:]), [part.name for part in job.account.unread]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a/b.md", '--8<-- "parts/hot.md"', HOT),
        ("a/b.md", '--8<-- "docs/parts/hot.md"', HOT),
        ("a.md", "--8<--\nparts/hot.md\n;skipped.md\nparts/two.md:3\n--8<--", f"{HOT}\n\nTwo."),
        ("a.md", '```py\n--8<-- "oven.py:heat"\n```', HEAT),
        ("a.md", '!!! note\n    --8<-- "parts/two.md"', "> **Note**\n>\n> One.\n>\n> Two."),
        ("a.md", '- --8<-- "parts/two.md"', "- One.\n\n  Two."),
        ("a.md", '{%\n  include-markdown "parts/two.md"\n  start="One."\n%}', "Two."),
        ("a.md", "{!parts/hot.md!}", HOT),
        ("a/b.md", "{% include hot.md %}", HOT),
        ("a/b.md", "```{include} ../parts/hot.md\n```", HOT),
        ("a.md", "```{literalinclude} oven.py\n:language: py\n:pyobject: heat\n```", HEAT),
        ("a.md", "````{only} html\n```{include} parts/hot.md\n```\n````", HOT),
        ("a.md", "- ```{eval-rst}\n  .. include:: parts/hot.rst\n     :end-line: 1\n  ```", f"- {HOT}"),
        (
            "a.md",
            "```{csv-table}\n:file: parts/loaves.csv\n:header-rows: 1\n```",
            "| Loaf | Time |\n| --- | --- |\n| Rye | 50 |",
        ),
        ("a/b.md", '{% include "../.gitbook/includes/hot.md" %}', HOT),
        ("a/two.md", "{!two.md!}", "One."),
        (
            "a.md",
            '# Oven\n\n## Use\n\n{% include-markdown "parts/care.md" heading-offset=2 %}',
            "## Use\n\n### Care\n\n```sh\n# wipe\n```",
        ),
        (
            "a.mdx",
            "import Box from './parts/_box.mdx';\n\n<Box thing=\"box\" />",
            "Give the box `{thing}`:\n\n```jsx\n<p>{children}</p>\n```",
        ),
        (
            "a.md",
            "```mdx-code-block\nimport Tabs from '@theme/Tabs';\nimport Hot from './parts/hot.md';\n\n"
            '<TabItem label="Gas">\n```\n\n<Hot />\n\n```mdx-code-block\n</TabItem>\n```',
            f"**Gas**\n\n{HOT}",
        ),
        ("a/b.md", "| a |\n|---|\n| [!INCLUDE [x](../parts/two.md)] |", "| a |\n| --- |\n| One. Two. |"),
        ("a.md", ':::code language="py" source="oven.py" range="4-5":::', HEAT),
        ("a.md", "```py\n{{#include oven.py:4:5}}\n```", HEAT),
        ("a.md", "[!code-py[](oven.py?range=4-5&highlight=1)]", HEAT),
        ("a.md", "<!--@include: ./parts/hot.md-->", HOT),
        ("a.qmd", "{{< include parts/hot.md >}}", HOT),
        ("content/a.md", '{{% readfile file="/parts/hot.md" %}}', HOT),
        ("content/a.md", '{{% include "parts/hot" %}}', HOT),
        ("content/a.md", '{{< readfile\n  file="/parts/hot.md"\n>}}', HOT),
        ("content/a.md", "{{% hot %}}\n\n{{< clever >}}\nKept.\n{{< /clever >}}", f"{HOT}\n\nKept."),
        (
            "a/b.mdx",
            "import Door from '@site/parts/_door.mdx';\n\n<Door\n  thing=\"door\"\n/>",
            f"Shut the door.\n\n{HOT}",
        ),
        (
            "a.mdx",
            "import Two from '!!raw-loader!./parts/two.md';\n\n<CodeBlock>{Two}</CodeBlock>",
            "```md\nOne.\n\nTwo.\n```",
        ),
        ("a/b.rst", ".. include:: /parts/hot.rst\n   :end-before: .. cut", HOT),
        (
            "a.rst",
            ".. note::\n\n   .. include:: parts/hot.rst\n      :end-line: 1",
            f"> **Note**\n>\n> {HOT}",
        ),
        (
            "a.rst",
            ".. literalinclude:: oven.py\n   :language: py\n   :start-after: [start\n   :end-before: [end",
            HEAT,
        ),
        ("a.rst", ".. include:: parts/hot.md\n   :parser: myst_parser.sphinx_", HOT),
        (
            "a.rst",
            ".. csv-table::\n   :file: parts/loaves.csv\n   :header-rows: 1",
            "| Loaf | Time |\n| --- | --- |\n| Rye | 50 |",
        ),
        ("a.adoc", ":dir: parts\n\ninclude::{dir}/hot.adoc[tag=hot]", HOT),
        ("a.adoc", "= Oven\n\ninclude::parts/hot.adoc[leveloffset=+1]", f"## Heat\n\n{HOT} More."),
        ("a.adoc", "[source,py]\n----\ninclude::oven.py[lines=4..5]\n----", HEAT),
        ("modules/ROOT/pages/a.adoc", "include::partial$hot.adoc[]", HOT),
    ],
)
def test_an_include_is_filled_in(tmp_path, name, text, expected):
    assert read(tmp_path / "docs", name, text) == (expected, [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "Write `{!parts/hot.md!}` for it."),
        ("a.md", "```\n{% include hot.md %}\n[!INCLUDE [x](parts/hot.md)]\n```"),
        ("a.md", "````\n```{include} parts/hot.md\n```\n````"),
        ("a.md", "Write this:\n\n    {% include gone.md %}\n    {% include hot.md %}"),
        ("a.md", "Shown here.\n\n<!--\n{% include hot.md %}\n-->"),
        ("a.rst", "Write::\n\n   .. include:: parts/hot.rst"),
        ("a.adoc", "Shown here.\n\n////\ninclude::parts/hot.adoc[]\n////"),
    ],
)
def test_an_example_of_an_include_is_not_one(tmp_path, name, text):
    markdown, unread = read(tmp_path, name, text)
    assert ("It is" in markdown, unread) == (False, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_page_and_its_include_may_be_in_any_encoding(tmp_path, encoding):
    files = {"b.md": "The café is shut.\r\n".encode(encoding)}
    assert read(tmp_path, "a.md", '--8<-- "b.md"\r\n'.encode(encoding), files) == ("The café is shut.", [])


@pytest.mark.parametrize("form", ['--8<-- "{}"', ".. include:: {}", "include::{}[]"])
@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../secret.txt", "outside the source's folder"),
        ("out.txt", "outside the source's folder"),
        ("up/secret.txt", "outside the source's folder"),
        ("{root}/secret.txt", "not found"),
        (".env", "a hidden file"),
        ("key.txt", "a hidden file"),
        ("gone.txt", "not found"),
    ],
)
def test_what_may_not_be_read_is_named(tmp_path, form, path, reason):
    (root := tmp_path / "docs").mkdir()
    for link, target in {"out.txt": "../secret.txt", "up": "..", "key.txt": ".env"}.items():
        (root / link).symlink_to(target)
    name = {"-": "a.md", ".": "a.rst", "i": "a.adoc"}[form[0]]
    path = path.format(root=tmp_path)
    files = {"../secret.txt": "Private.", ".env": "Private."}
    assert read(root, name, f"Read this first.\n\n{form.format(path)}", files) == (
        "Read this first.",
        [f"{path} ({reason})"],
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.Rmd", 'Read this first.\n\n```{r child="parts/hot.md"}\n```'),
        ("a.mdx", "import Hot from './parts/hot.md';\n\n<Hot>Read this first.</Hot>"),
        ("a.md", "Read this first.\n\n````{epigraph}\n```{include} parts/hot.md\n```\n````"),
    ],
)
def test_an_include_in_a_form_that_is_not_filled_in_is_named(tmp_path, name, text):
    (unread,) = read(tmp_path, name, text)[1]
    assert "parts/hot" in unread


def test_a_missing_part_never_gives_the_whole_file(tmp_path):
    assert read(tmp_path, "a.md", 'Read this first.\n\n--8<-- "oven.py:cool"') == (
        "Read this first.",
        ["oven.py (it has no such part)"],
    )


@pytest.mark.parametrize(
    ("suffix", "form"),
    [("md", '--8<-- "{}.md"\n'), ("rst", ".. include:: {}.rst\n"), ("adoc", "include::{}.adoc[]\n")],
)
def test_a_cycle_and_an_explosion_fail_by_name(tmp_path, suffix, form):
    with pytest.raises(ItemError, match=rf"cycle \(a.{suffix} > b.{suffix} > a.{suffix}\)"):
        read(tmp_path, f"a.{suffix}", form.format("b"), {f"b.{suffix}": form.format("a")})
    files = {f"{level}.{suffix}": form.format(level + 1) * 10 for level in range(12)}
    with pytest.raises(ItemError, match="over 2,000 includes, the limit"):
        read(tmp_path, f"a.{suffix}", form.format(0), files | {f"12.{suffix}": "Boom."})


VAULT = {
    "kitchen/Oven.md": "---\ntags: [heat]\n---\nIt is hot. ^heat\n\n## Care: daily\n\nWipe it.\n%%Or not.%%\n\n"
    "```sh\n# no heading\n```\n\n## Parts\n\n- Door ^door\n- Tray\n\n| a |\n|---|\n| 1 |\n\n^sizes\n",
    "old/kitchen/Oven.md": "It was cold.",
    "Loop.md": "Once.\n\n![[Loop]]",
    ".trash/Gone.md": "Deleted.",
}


@pytest.mark.parametrize(
    ("embed", "expected", "unread"),
    [
        ("![[Oven#^heat]]", "Oven\n\n> It is hot.", []),
        ("![[oven#^door|the door]]", "oven\n\n> - Door", []),
        ("![[Oven.md#^sizes]]", "Oven.md\n\n> | a |\n> | --- |\n> | 1 |", []),
        (
            "![[Oven#Care daily]]",
            "Oven > Care daily\n\n> ## Care: daily\n>\n> Wipe it.\n>\n> ```sh\n> # no heading\n> ```",
            [],
        ),
        (
            "- See ![[old/kitchen/Oven]] and stop.",
            "- See old/kitchen/Oven\n\n  > It was cold.\n\n  and stop.",
            [],
        ),
        ("| a |\n|---|\n| ![[Oven#^heat]] |", "| a |\n| --- |\n| Oven It is hot. |", []),
        ("![[Loop]]", "Loop\n\n> Once.\n>\n> Loop", []),
        ("Type `![[Oven]]`.", "Type `![[Oven]]`.", []),
        ("See ![[Oven#Price]] here.", "See Oven > Price here.", ["Oven#Price (it has no such part)"]),
        ("See ![[Gone]] here.", "See Gone here.", ["Gone (not found)"]),
    ],
)
def test_an_embedded_note_is_found_by_its_name_in_any_folder(tmp_path, embed, expected, unread):
    assert read(tmp_path, "daily/Monday.md", embed, VAULT) == (expected, unread)


def test_a_picture_whose_description_is_in_brackets_is_no_embedded_note(tmp_path):
    assert read(tmp_path, "Monday.md", "See ![[draft]](oven.png) here.", {}) == ("See [draft] here.", [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", '{% include heat.md degrees="220" %}'),
        ("content/a.md", '{{< heat degrees="220" >}}'),
        ("content/a.md", "{{% first 220 %}}"),
        ("a.mdx", "import Heat from './_heat.mdx'\n\n<Heat fan>220</Heat>"),
    ],
)
def test_a_partial_is_given_the_pages_values(tmp_path, name, text):
    files = {
        "_includes/heat.md": "Bake at {{ include.degrees }}.",
        "layouts/shortcodes/heat.html": 'Bake at {{ .Get "degrees" }}.',
        "layouts/shortcodes/first.html": "Bake at {{ .Get 0 }}.",
        "_heat.mdx": "Bake at {props.children}.",
    }
    assert read(tmp_path, name, text, files) == ("Bake at 220.", [])


def test_a_use_of_a_partial_that_is_not_understood_is_named_even_beside_one_that_is(tmp_path):
    _, unread = read(tmp_path, "a.mdx", "import Hot from './parts/hot.md'\n\n<Hot />\n\n<Hot {...props} />")
    assert unread == ["./parts/hot.md (it is used in a way that is not understood)"]


@pytest.mark.parametrize(
    ("text", "expected", "unread"),
    [
        ("import { HEAT as hot } from './oven'\n\nUse {hot}.", "Use 220.", []),
        ("import {\n  HEAT,\n  tin,\n} from '@site/oven.ts';\n\n{HEAT} in {tin.size}", "220 in large", []),
        ("import oven from './oven.json'\n\nUse {oven.heat}.", "Use 1.50.", []),
        ("import { WAIT } from './oven'\n\nUse {WAIT}.", "Use [unknown: WAIT].", ["WAIT"]),
        ("import { HEAT } from '../oven'\n\nUse {HEAT}.", "Use [unknown: HEAT].", ["HEAT"]),
    ],
)
def test_an_imported_constant_gives_its_value(tmp_path, text, expected, unread):
    module = "export const HEAT: number = 220; // Fan.\nexport const WAIT = 5\n  * 60\n"
    files = {"oven.ts": module + "export const tin = {\n  size: 'large',\n};", "oven.json": '{"heat": 1.50}'}
    assert read(tmp_path, "a.mdx", text, files) == (expected, unread)


def test_a_pointer_to_git_lfs_is_not_included_as_text(tmp_path):
    files = {"a.csv": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"}
    assert read(tmp_path, "a.md", 'Read this first.\n\n--8<-- "a.csv"', files) == (
        "Read this first.",
        ["a.csv (stored in Git LFS)"],
    )


ANTORA = {
    "docs/antora.yml": "name: kiln\nversion: 2.10\nasciidoc:\n  attributes:\n"
    "    heat: 220\n    fuel: gas@\n    fan: ''\n    grill: false\n",
    "docs/modules/ROOT/partials/hot.adoc": "include::partial$word.adoc[]",
    "docs/modules/ROOT/partials/word.adoc": "Hot.",
    "docs/modules/ROOT/pages/index.adoc": "Welcome.",
    "docs/modules/care/partials/word.adoc": "Wipe.",
}


@pytest.mark.parametrize(
    ("text", "expected", "unread"),
    [
        ("Use {heat} in {page-component-version}.", "Use 220 in 2.10.", []),
        (":heat: 1\n:fuel: wood\n\nUse {heat} and {fuel}.", "Use 220 and wood.", []),
        ("ifdef::fan[A fan.]\nifdef::grill[A grill.]", "A fan.", []),
        ("include::ROOT:partial$hot.adoc[]", "Hot.", []),
        ("include::2.10@kiln:care:partial$word.adoc[]\ninclude::kiln::partial$word.adoc[]", "Wipe. Hot.", []),
        ("include::ROOT:index.adoc[]", "Welcome.", []),
        (
            "Read this first.\n\ninclude::1.0@partial$word.adoc[]\ninclude::mill:care:partial$word.adoc[]",
            "Read this first.",
            [
                f"{id} (it is in another component or version)"
                for id in ("1.0@partial$word.adoc", "mill:care:partial$word.adoc")
            ],
        ),
    ],
)
def test_a_page_of_antora_has_its_components_attributes_and_resources(tmp_path, text, expected, unread):
    page = f"= Oven\n\n{text}"
    assert read(tmp_path, "docs/modules/care/pages/daily/a.adoc", page, ANTORA) == (expected, unread)


@pytest.mark.parametrize("first", ["ms.author: docs", " title: include file", "# Required.\nauthor: docs"])
def test_an_include_of_microsoft_learn_is_a_block_without_its_front_matter(tmp_path, first):
    files = {"hot.md": f"---\n{first}\n---\n> It is hot.\n"}
    page = '[!INCLUDE [x](hot.md "Heat")]\nWear gloves.'
    assert read(tmp_path, "a.md", page, files) == ("> It is hot.\n\nWear gloves.", [])


MACROS = """
docs_dir: a
plugins: [macros]
site_name: Bakery
extra:
  oven: {heat: 220}
  key: !ENV KEY
  quoted: !ENV "KEY"
  code: !!python/name:a.b c
"""
SUBSTITUTIONS = "myst_enable_extensions = ['substitution']\nmyst_substitutions = {'heat': 220, 'key': find()}"


@pytest.mark.parametrize(
    ("files", "text", "expected", "unknown"),
    [
        (
            {"mkdocs.yml": MACROS},
            "{{ config.site_name }} bakes at `{{ oven.heat }}` with {{ key }} and {{ price(2) }}.",
            "Bakery bakes at `220` with [unknown: key] and [unknown: price].",
            ["key", "price"],
        ),
        ({"mkdocs.yml": MACROS}, "---\nloaf: rye\n---\nBake {{ loaf }}.", "Bake rye.", []),
        ({"mkdocs.yml": MACROS}, "---\nrender_macros: false\n---\nType {{ key }}.", "Type {{ key }}.", []),
        ({"mkdocs.yml": "site_name: A"}, '=== "A"\n    Type {{ key }}.', "**A**\n\nType {{ key }}.", []),
        (
            {"a/conf.py": SUBSTITUTIONS},
            "Bake at {{ heat }} with {{ key }}, not `x {{ heat }}`.",
            "Bake at 220 with [unknown: key], not `x {{ heat }}`.",
            ["key"],
        ),
        (
            {"mkdocs.yml": MACROS},
            "{{ quoted }} {{ code }}",
            "[unknown: quoted] [unknown: code]",
            ["quoted", "code"],
        ),
        ({"mkdocs.yaml": MACROS}, "Bake at {{ oven.heat }}.", "Bake at 220.", []),
        (  # The site does not build this page.
            {"mkdocs.yml": MACROS.replace("docs_dir: a", "")},
            "Type {{ oven.heat }}.",
            "Type {{ oven.heat }}.",
            [],
        ),
        (
            {"conf.py": SUBSTITUTIONS},
            ":::{div}\n{{ heat }}\n```jinja\n{{ heat }}\n```\n:::",
            "220\n\n```jinja\n{{ heat }}\n```",
            [],
        ),
        ({"conf.py": "# myst_enable_extensions = ['substitution']"}, "Type {{ a }}.", "Type {{ a }}.", []),
        (
            {"conf.py": SUBSTITUTIONS},
            "```jinja\n{{ heat }}\n```\n\n```{note}\n{{ heat }}\n```",
            "```jinja\n{{ heat }}\n```\n\n> **Note**\n>\n> 220",
            [],
        ),
        (
            {
                "conf.py": SUBSTITUTIONS[:-1]
                + ", 'a': '{{ a }}{{ a }}', 'b': '\\ud800', 'c': 0x"
                + "f" * 5_000
                + "}"
            },
            "{{ a }} {{ b }} {{ c }}",
            "[unknown: a] [unknown: b] [unknown: c]",
            ["a", "b", "c"],
        ),
    ],
)
def test_variables_come_from_the_sites_settings_or_are_unknown(tmp_path, files, text, expected, unknown):
    assert read(tmp_path, "a/b.md", text, files) == (expected, unknown)


def test_conf_py_is_never_run(tmp_path):
    files = {"conf.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{SUBSTITUTIONS}"}
    assert read(tmp_path, "a.md", "Bake at {{ heat }}.", files) == ("Bake at 220.", [])
    assert not (tmp_path / "ran").exists()


def test_variables_that_swell_a_page_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("kb_assets.cleaning.markdown.variables.MAX_CHARACTERS", 1_000)
    with pytest.raises(ItemError, match="variables that add over 1,000 characters"):
        read(tmp_path, "a/b.md", "{{ long }} " * 4, {"mkdocs.yml": f"{MACROS}  long: {'x' * 400}"})
