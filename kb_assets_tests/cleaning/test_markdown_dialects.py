"""The syntax of MyST, Obsidian, GitBook, Hugo, MDX, Microsoft Learn and Quarto becomes meaning."""

import pytest

from kb_assets.model.blocks import Code, Heading, plain
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.files import accounted, body, cleaned, dropped
from kb_assets_tests.model.blocks import rows


def text(source, name="a.md"):
    return to_text(cleaned(f"# Title\n\n{source}", name).blocks[1:])


@pytest.mark.parametrize(
    "source",
    [
        "Write 50%% or 60%% here, and %% for a sign.",
        "In R, 7 %% 3 is 1 and 9 %% 5 is 4.",
        "Use %% for a percent sign, so write %% twice.",
        "Both %%time and %%bash work. Pull %%IMAGE%% first.",
        "Use a[[i]], [[1, 2]], [[ -f x ]], [[Prototype]] and [[:alpha:]].",
        "It needs node ^18",
        "Run git log main ^c0ffee",
        "Each [[bin]] table names a program, and [[nodiscard]] is an attribute.",
        "The banner reads ==done== at the end.",
        "If a == b and c == d, stop.",
        "% of requests that fail",
        "Loop with {% for x in xs %} and {{ x }}.",
        "Call std:::vector or f(x)=",
        "Use C++ or i++ + ++j++, grid[row][column], [ERROR][main] and root:x:0.",
        "It gives ++i+j++ a value.",
        "/// define the oven first",
        "///",
    ],
)
def test_plain_markdown_that_resembles_a_dialect_stays(source):
    assert text(source) == source


def test_a_dialects_syntax_in_code_stays():
    code = '%% a %%\n[[Note]] ^abc123\n(x)=\n{% code %}\n{{< ref "a.md" >}}\n:::image alt-text="x":::'
    assert cleaned(f"See [[Oven]].\n\n```\n{code}\n```").blocks[2] == Code(code)
    assert text("Type `%%a%%` or `[[Note]]`.") == "Type %%a%% or [[Note]]."


def test_a_description_opens_the_page_unless_the_page_says_it():
    assert (
        body("---\ndescription: Trims *both* ends.\n---\n# trim\n\nUse it.")
        == "Trims *both* ends.\n\nUse it."
    )
    assert body("---\ndescription: Trims both ends\n---\nTrims both ends, fast.") == "Trims both ends, fast."
    assert body("---\ntitle: trim\nsummary: Trims both ends.\n---\n") == "Trims both ends."


def test_variables_of_the_front_matter_are_filled_in():
    front = "---\nport: 81\nmyst:\n  substitutions:\n    host: kiln\n---\n"
    assert (
        body(front + '{{ host }} {{< param "port" >}} {{ page.port }} {{ other }}')
        == "kiln 81 81 [unknown: other]"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "(oven)=\nSee {ref}`the oven <oven>`, {py:func}`~heat` and {pep}`8`.",
            "See the oven, heat and PEP 8.",
        ),
        ("(a)=\n% Ask Legal.\nUp to 2{sup}`31`.", "Up to 2^31."),
        (":::{tip}\n:class: wide\n\nPreheat.\n:::", "Tip\nPreheat."),
        ("```{admonition} Hot\n---\nclass: red\n---\nWear gloves.\n```", "Hot\nWear gloves."),
        (":::{versionchanged} 1.2 It is faster.\n:::", "Changed in version 1.2\nIt is faster."),
        ("```{deprecated} 4.0\nUse `bake`.\n```", "Deprecated since version 4.0\nUse bake."),
        ("```{figure} a.png\n:alt: An oven\n:width: 20\n\nThe oven.\n```", "An oven\nThe oven."),
        ("::::{tab-set}\n:::{tab-item} Gas\n:sync: g\nLight it.\n:::\n::::", "Gas\nLight it."),
        ("```{code-block} yaml\n:caption: oven.yaml\n:linenos:\n\na: 1\n```", "oven.yaml\na: 1"),
        ("(a)=\n{.lead}\n[Hot]{.red} ![oven](a.png){width=20px}", "Hot oven"),
        ("Go.\n```{code-cell}\n:tags: [remove-cell]\nlogin()\n```", "Go."),
        ("Go.\n```{toctree}\n:maxdepth: 2\nintro\n```", "Go."),
        ("```{eval-rst}\n.. note:: Hot.\n```", "Note\nHot."),
        (":::{py:function} bake(minutes)\nBakes.\n:::", "bake(minutes)\nBakes."),
        (
            "```{list-table}\n:header-rows: 1\n* - Loaf\n  - Time\n* - Rye\n  - 50\n```",
            "Loaf | Time\nRye | 50",
        ),
        ('```{csv-table}\n:header: Loaf, Time\n"Rye, dark", 50\n```', "Loaf | Time\nRye, dark | 50"),
    ],
)
def test_myst(source, expected):
    assert text(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "See [[Oven]], [[Oven#Care]], [[Oven#^x1|care]] and [[2025-01-02]].",
            "See Oven, Oven > Care, care and 2025-01-02.",
        ),
        ("[[Oven]] is hot. ^9fk2ab\n\n- Cold ^c0ffee", "Oven is hot.\nCold"),
        ("[[toc]]\n\nSee [[Spare parts]].", "See Spare parts."),
        ("Add a [[bin]] table.\n\n```\n[[Not a link]]\n```", "Add a [[bin]] table.\n[[Not a link]]"),
        ("[[Oven]] is ==very== hot. ^my-id\n\n![[oven.jpg|200x100]]", "Oven is very hot."),
        ("| a |\n|---|\n| [[Oven\\|the oven]] |", "a\nthe oven"),
        ("Hot.%% ask Legal %%\n\n%%\nOne.\n\n# Two\n%%\n\nCold.", "Hot.\nCold."),
        ("[[Oven]] is hot. %%One.\n\nTwo.%% Cold.", "Oven is hot.  Cold."),
        ("[[Oven]], %% ask Legal %% so wait.", "Oven,  so wait."),
        ("Hot. %% ask Legal %% Wait.", "Hot.  Wait."),
        ("Hot.\n\n{% comment %}\nOne.\n\nTwo.\n{% endcomment %}", "Hot."),
    ],
)
def test_obsidian(source, expected):
    assert text(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{% columns %}\n{% column %}\nLeft.\n{% endcolumn %}\n{% endcolumns %}", "Left."),
        ('{% code title="a.sh" overflow="wrap" %}\n```sh\nls\n```\n{% endcode %}', "a.sh\nls"),
        ('{% embed url="https://example.com/v" %}\nA tour\n{% endembed %}', "https://example.com/v\nA tour"),
        ('{% content-ref url="a.md" %}\n[Ovens](a.md)\n{% endcontent-ref %}', "Ovens"),
        ('{% hint style="info" %}Hot.{% endhint %}', "Info: Hot."),
        ('Tap <picture><source srcset="a.svg"><img src="b.svg" alt="the bell"></picture>.', "Tap the bell."),
        ('Read [it]({{< relref "a.md#b" >}}) {{< new-in 0.9 >}}', "Read it new-in 0.9"),
        ('A {{< glossary_tooltip text="loaf" term_id="l" >}} rises.', "A loaf rises."),
        ('{{< figure src="a.png"\n  caption="The oven" >}}', "The oven"),
        ('{{% pageinfo color="primary" %}}\nOld.\n{{% /pageinfo %}}', "Old."),
        ('```\n{{</* figure src="a" */>}}\n```', '{{< figure src="a" >}}'),
    ],
)
def test_gitbook_and_hugo(source, expected):
    assert text(source) == expected


@pytest.mark.parametrize(
    "opening", ['code-toggle file="oven.toml"', 'code lang="toml"', 'file "oven.toml"', 'tab codelang="toml"']
)
def test_code_in_a_shortcode_is_code(opening):
    code = "[oven]\n  # in degrees\n  heat = 220"
    source = f"{{{{< {opening} >}}}}\n{code}\n{{{{< /{opening.split()[0]} >}}}}"
    assert cleaned(source).blocks[-1] == Code(code, "toml")


def test_a_hugo_reference_is_the_links_target():
    assert body('[Care]({{< ref "care.md" >}})') == "[Care](care.md)"


def test_a_components_facts_and_data_are_kept():
    field = '<ResponseField name="heat" type="number" default={220} required>\nIn degrees.\n</ResponseField>'
    assert text(field, "a.mdx") == "heat\ntype: number, required, default: 220\nIn degrees."
    assert text('<Flag name="fan" type="bool" env="FAN" className="a" />\n\n<Since v="2.1" />', "a.mdx") == (
        "fan\ntype: bool, env: FAN\nSince 2.1"
    )
    table = """<Props style={{top: 1}} data={{
      heat: {type: 'number', description: <>The oven's <b>heat</b></>}, // Not shown.
      "fan": {default: false, type: `a, b`},
    }} />"""
    assert rows(body(table, "a.mdx")) == [
        ["name", "type", "description", "default"],
        ["heat", "number", "The oven's heat", ""],
        ["fan", "a, b", "", "false"],
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            ':::image type="complex" source="a.png" alt-text="A dial":::\nIt is at 9.\n:::image-end:::',
            "A dial It is at 9.",
        ),
        (
            'Open :::no-loc text="Kiln"::: or <xref:Kiln.Oven?displayProperty=name>.',
            "Open Kiln or Kiln.Oven.",
        ),
        (
            '::: moniker range=">= v2"\n## Heat\nFast.\n::: moniker-end',
            "Applies to: >= v2\nHeat (>= v2)\nFast.",
        ),
        (':::zone pivot="gas,wood"\nLight it.\n:::zone-end', "Applies to: gas, wood\nLight it."),
        (
            ':::row:::\n    :::column span="2":::\n        **Left** side.\n    :::column-end:::\n:::row-end:::',
            "Left side.",
        ),
        (':::image source="a.png" alt-text="A dial" :::', "A dial"),
        ("# [Gas](#tab/gas)\nLight it.\n\n---", "Gas\nLight it."),
        ('> [!div class="nextstepaction"]\n> [Bake](bake.md)', "Bake"),
    ],
)
def test_microsoft_learn(source, expected):
    assert text(source) == expected


QUARTO = """\
---
title: Yields
subtitle: By oven
format: html
---

## Method {#sec-method .unnumbered}

We weighed [each **loaf**]{.mark}^[After cooling.] with [scales](s.qmd){target="_blank"}.

```{python}
#| label: fig-yield
#| fig-cap: "Yield by day"
plot(days)
```

```{r setup, include=FALSE}
connect(password)
```

::: {#tip-a .callout-tip}
## Tare first
Zero the scales.
:::

::: {.content-hidden}
Ask Legal.
:::

| Oven | Yield |
|---|---|
| Gas | 40 |

: Yields {#tbl-yield}

+------+------+
| Loaf | Time |
+:=====+=====:+
| Rye  | 50   |
+------+------+
"""


@pytest.mark.parametrize("name", ["a.qmd", "a.Rmd"])
def test_quarto(name):
    blocks = cleaned(QUARTO, name).blocks
    assert to_text(blocks).split("\n") == [
        *("Yields", "By oven", "Method", "We weighed each loaf (After cooling.) with scales."),
        *("plot(days)", "Yield by day", "Tip", "Tare first", "Zero the scales."),
        *("Oven | Yield", "Gas | 40", "Yields", "Loaf | Time", "Rye | 50"),
    ]
    assert [(plain(b.text), b.anchor) for b in blocks[1:] if isinstance(b, Heading)] == [
        ("Method", "sec-method")
    ]
    assert Code("plot(days)", "python") in blocks


@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        (QUARTO, "a.qmd", [("hidden code", "connect(password)"), ("hidden text", "Ask Legal.")]),
        ("Hot. %%Ask Legal%%", "a.md", [("comment", "%%Ask Legal%%")]),
        ("import A from 'a';\n\n<A b='c'>Hot.</A>", "a.mdx", [("import or export", "import A from 'a';")]),
        (
            "Hot.\n\n.. Ask Legal\n\n.. toctree::\n\n   intro",
            "a.rst",
            [("comment", "Ask Legal"), ("table of contents", "intro")],
        ),
    ],
)
def test_what_is_dropped_has_a_rule(source, name, expected):
    assert dropped(source, name) == expected


@pytest.mark.parametrize("name", ["a.md", "a.mdx", "a.qmd", "a.rst", "a.adoc"])
def test_text_that_a_converter_loses_is_unexplained(name):
    document, account = accounted("Heat the oven.\n\nThen wait for an hour.", name)
    assert [(each.rule, each.text) for each in account.dropped(document.blocks[:-1])] == [
        ("unexplained", "Then wait for an hour.")
    ]


def test_an_embedded_note_or_file_that_is_not_at_hand_is_named_as_unread():
    document, account = accounted("Heat it up first.\n\n![[Oven#Care]]\n\n![[Oven.pdf]]")
    assert [part.name for part in account.unread] == ["Oven#Care (not found)", "Oven.pdf"]
    assert to_text(document.blocks[2:]) == "Oven > Care\nOven.pdf"


def test_directives_nested_without_end_are_refused():
    with pytest.raises(ItemError, match="the limit; flatten it"):
        cleaned(":::{note}\n" * 150 + "Deep.\n" + ":::\n" * 150)


def test_signs_that_are_each_ordinary_text_do_not_add_up_to_a_note():
    text = body("Rebase onto ^main\n\nIf a ==x== b, add [[bin]] to it.")
    assert text.replace("\\", "") == "Rebase onto ^main\n\nIf a ==x== b, add [[bin]] to it."


def test_critic_markup_is_read_with_its_changes_accepted():
    source = "Pay {--40--}{++45++} in {~~30~>14~~} {==days==}{>>Ask Legal<<}.{--\n\nOr `never`.--}"
    assert text(source) == "Pay 45 in 14 days."
    assert [rule for rule, _ in dropped(source)] == ["tracked deletion"] * 2 + ["comment", "tracked deletion"]
    assert (
        text("Use `{--x--}`, {--add|--drop} or {{-- this --}}.")
        == "Use {--x--}, {--add|--drop} or {{-- this --}}."
    )


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            "     Loaf  Time\n---------  ----\n     裸麦  50\n           *7*",
            ["Loaf | Time", "裸麦 | 50", " | *7*"],
        ),
        ("----  ----\nRye   > 50\nOat   -\n----  ----", [" | ", "Rye | > 50", "Oat | -"]),
        (
            "-----------\nLoaf  Oven\n      time\n----- -----\nDark  50\nrye\n\nOat   7\n-----------",
            ["Loaf | Oven time", "Dark rye | 50", "Oat | 7"],
        ),
        (
            "+---+---------+\n| A | B       |\n+===+=========+\n| x | ~~4~~ 5 |\n+---+---------+\n"
            "| both        |\n+=============+",
            ["A | B", "x | ~~4~~ 5", "both | both"],
        ),
    ],
    ids=["simple", "no header", "multiline", "grid"],
)
def test_pandocs_tables_are_tables(table, expected):
    *lines, _, caption = body(f"{table}\n\nTable: Times", "a.qmd").split("\n")
    assert [line[2:-2] for line in lines if "---" not in line] == expected
    assert caption == "Times"


def test_rules_and_underlined_headings_are_no_tables_in_quarto():
    assert text("One\n\n---\nTwo\n\nThree\n-----\n\n-- -- --\nFour\n\n---\n\nFive", "a.qmd").split() == [
        *("One", "Two", "Three", "Four", "Five")
    ]


JEKYLL, OTHER = "---\nlayout: page\nPort: 81\nkiln: {heat: 900}\n---\n", "---\nport: 81\n---\n"


@pytest.mark.parametrize(
    ("source", "expected", "unread"),
    [
        (JEKYLL + "{{ page.Port }}-{{ page.meta.port }} at {{- page.kiln.heat -}}.", "81-81 at 900.", []),
        (
            "---\n---\n{{ site.name }}: {{ page.rate }}",
            "[unknown: site.name]: [unknown: page.rate]",
            ["site.name", "page.rate"],
        ),
        (JEKYLL + "<div>{{ page.port | plus: 1 }}</div>", "[unknown: page.port]", ["page.port"]),
        (
            JEKYLL + "[Keys]({{ site.url }}{{ site.baseurl }}/keys) [Bins]({{ '/b' | relative_url }})",
            "Keys Bins",
            [],
        ),
        (
            JEKYLL + "`{{ page.port }}`\n```\nget {{ site.version }}\n```",
            "81 get {{ site.version }}",
            ["site.version"],
        ),
        (
            OTHER + '```\nget {{< param port >}} {{< param "version" >}}\n```',
            'get 81 {{< param "version" >}}',
            ["version"],
        ),
        (OTHER + "Run `get {{% param version %}}`.", "Run get {{% param version %}}.", ["version"]),
        (
            JEKYLL + "{% for page in site.pages %}{{ page.port }}{% endfor %}",
            "{% for page in site.pages %}[unknown: page.port]{% endfor %}",
            ["page.port"],
        ),
        ("{{< param rate >}} is it. {% comment %}Ask.{% endcomment %}", "[unknown: rate] is it.", ["rate"]),
    ],
)
def test_a_sites_variable_is_filled_in_or_named(source, expected, unread):
    document, account = accounted(source)
    assert to_text(document.blocks[1:]).split() == expected.split()
    assert [part.name for part in account.unread] == unread


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("Write {{ site.name }} or `{{< param port >}}`.", "Write {{ site.name }} or {{< param port >}}."),
        (OTHER + "`{{ site.name }}`\n```\n{{ page.port }}\n```", "{{ site.name }} {{ page.port }}"),
        (
            JEKYLL + "{% raw %}\n{{ site.name }} {{ page.port }}\n{% endraw %}",
            "{{ site.name }} {{ page.port }}",
        ),
        (
            "---\ntitle: Kiln\nlayout: doc\n---\n"
            "`{{ page.title }}`\n```\n{{ page.Title }} {{ '/b' | relative_url }}\n```",
            "{{ page.title }} {{ page.Title }} {{ '/b' | relative_url }}",
        ),
        ("---\nrender_with_liquid: false\n---\nWrite {{ site.name }}.", "Write {{ site.name }}."),
        (
            OTHER + "```\n{{</* param port */>}} {{{< meta port >}}}\n```",
            "{{< param port >}} {{{< meta port >}}}",
        ),
    ],
)
def test_a_page_that_only_shows_a_variables_syntax_keeps_it(source, shown):
    document, account = accounted(source)
    assert to_text(document.blocks[1:]).split() == shown.split()
    assert not account.unread


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ('class="price strike"', "~~30~~"),
        ('style="TEXT-DECORATION: LINE-THROUGH"', "~~30~~"),
        ('class="hover:line-through"', "30"),
    ],
)
def test_a_span_is_struck_out_as_in_a_web_page(attribute, expected):
    assert body(f"Pay <span {attribute}>30</span> now.") == f"Pay {expected} now."


@pytest.mark.parametrize(
    "link",
    [
        "[the keys]({{site.github.url}}/keys)",
        "[the keys]({{ site.baseurl }}/{{ site.version }}/keys#{{ page.part }})",
        '<a href="{{ site.repo }}/keys">the keys</a>',
    ],
)
def test_a_link_whose_address_is_unknown_keeps_its_text_and_is_no_loss(link):
    source = f"{JEKYLL}See {link} first."
    assert body(source) == "See the keys first."
    assert not accounted(source)[1].unread


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("See [](care/oven.md#door) and <project:tins.rst>.", "See care/oven#door and tins."),
        ("(a)=\nSee [](#oven-care).", "See oven-care."),
        ("{octicon}`rocket;1em` Bake it {fas}`check`", "Bake it ✓"),
        ("[](#top)Bake it.", "Bake it."),
        ("```{seealso}\nTins.\n```", "> **See also**\n>\n> Tins."),
        ("```{glossary}\nCrumb\n  The inside.\n```", "**Crumb**\n\nThe inside."),
        ("Ask [[Alice]] on [[2024-03-04]].", "Ask Alice on 2024-03-04."),
        ("See [[Oven care]].^[Or ask.]", "See Oven care. (Or ask.)"),
        (
            '| a | b |\n|-|-|\n| :::image type="icon" source="m/yes-icon.svg"::: | :material-close: |',
            "| a | b |\n| --- | --- |\n| ✓ | ✗ |",
        ),
        ("| a |\n|-|\n| :material-flask: |", "| a |\n| --- |\n| flask |"),
        (":octicons-clock-24:{ .lg .middle } Bake it.", "Bake it."),
        ('<figure markdown="span">\n  ![An oven](a.png)\n</figure>', "An oven"),
        ("<div markdown>\nIt is **hot**.\n</div>", "It is **hot**."),
        ("It is hot.\n{ .annotate }\n\n{: .wide #top }\nWait.", "It is hot.\n\nWait."),
        ("| a |\n|-|\n| 1 |\n{.striped}", "| a |\n| --- |\n| 1 |"),
        ("Use RH.\n\n*[RH]: Relative humidity\n*[BTU]: A unit", "Use RH.\n\nRH: Relative humidity"),
        ('{{< figure\n  src="a.png"\n  caption="An oven"\n>}}\nBake it.', "An oven\n\nBake it."),
        ('Use a {{< glossary_tooltip term_id="tin" >}}.', "Use a tin."),
        ('{{< tab header="Linux" lang="sh" >}}\nbake\n{{< /tab >}}', "**Linux**\n\n```sh\nbake\n```"),
    ],
)
def test_a_generators_markup_is_read_as_its_site_shows_it(source, expected):
    assert body(f"# Title\n\n{source}") == expected
    assert "unexplained" not in dict(dropped(f"# Title\n\n{source}"))


def test_an_expression_of_gitbook_gives_the_pages_value_or_is_named():
    heat, wait = (f'<code class="expression">{name}</code>' for name in ("page.vars.heat", "space.vars.wait"))
    document, account = accounted(f"---\nvars:\n  heat: 220\n---\nUse {heat} for {wait}.")
    assert to_text(document.blocks[1:]) == "Use 220 for [unknown: space.vars.wait]."
    assert [part.name for part in account.unread] == ["space.vars.wait"]


def test_a_date_of_microsoft_learn_has_its_month_first():
    assert cleaned("---\nms.date: 03/04/2024\n---\nBake it.").metadata.modified.month == 3


@pytest.mark.parametrize(
    "opening",
    [
        "---\nexecute:\n  echo: false\n---",
        "```{r setup, include=FALSE}\nknitr::opts_chunk$set(fig.dim = c(4, 3),\n  echo = FALSE)\n```",
    ],
)
def test_a_document_may_hide_the_code_of_all_its_cells(opening):
    cells = "```{r}\nlog_in()\n```\n\n```{r echo=TRUE}\nbake()\n```\n\n```{mermaid}\nA --> B\n```"
    assert to_text(cleaned(f"{opening}\n\n{cells}", "a.qmd").blocks[1:]) == "bake()\nA --> B"


def test_a_labelled_equation_is_math_and_an_embedded_cell_is_named():
    document, account = accounted(
        "Heat is\n\n$$\nq_1 * t\n$$ {#eq-heat}\n\n{{< embed a.ipynb#fig >}}", "a.qmd"
    )
    assert document.blocks[2] == Code("q_1 * t", "math")
    assert [part.name for part in account.unread] == ["a.ipynb#fig"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('Press ++ctrl+alt+page-up++ or ++cmd+"Ü"++.', "Press Ctrl+Alt+Page Up or Cmd+Ü."),
        ("See [`Oven`][bakery.Oven] and [`Hob`][].", "See Oven and Hob."),
        ("!!! tip\n    See [the *list*][parts]{: .wide }, then ++enter++.", "See the list, then Enter."),
        ("!!! tip\n    Get {{ oven.model }}, not `{{ x }}`.", "Get [unknown: oven.model], not {{ x }}."),
        ("Visit [{{ config.site_name }}]({{ config.site_url }}).", "Visit [unknown: config.site_name]."),
        ("[Buy](https://example.com){: .md-button }", "Buy"),
        ("/// html | div.result\nBaked.\n///", "Baked."),
        ("/// new | New in 9.2\nSteam.\n///", "New in 9.2\nSteam."),
        ("Gas :white_check_mark:, coal :x:.", "Gas ✓, coal ✗."),
        ("Follow :fontawesome-brands-x-twitter:us.", "Follow us."),
        ('Use <dfn title="a tool">a peel</dfn>.', "Use a peel."),
        ("Call {func}`bake`.\n\n% A comment.", "Call bake."),
    ],
)
def test_the_syntax_of_mkdocs_and_sphinx_extensions_is_read(source, expected):
    assert text(source).removeprefix("Tip").strip() == expected


def test_text_that_only_some_builds_show_keeps_its_condition():
    source = "# Fees\n\n```{only} enterprise\n## Seats\nFree.\n```\n\n```{only} not latex\nAsk us.\n```"
    assert body(source) == "> **Applies to: enterprise**\n>\n> ## Seats\n>\n> Free.\n\nAsk us."


@pytest.mark.parametrize(
    "code",
    [
        "```rust\n/// returns the heat\n```",
        "```jinja\n{{ config.DEBUG }}\n```",
        "Get `/commits/{ref}` or `{class}`.",
        "/// returns the heat",
    ],
)
def test_code_does_not_make_a_page_one_of_a_dialect(code):
    prose = "Type {{ name }}, ++x++ or [ERROR][main].\n% of requests"
    assert " ".join(text(f"{code}\n\n{prose}").split()).endswith(" ".join(prose.split()))


def test_the_api_reference_of_mkdocstrings_is_named_as_unread():
    source = "# API\n\n::: bakery.Oven\n    options:\n      show_source: false\n\nAsk us.\n\n::: hob"
    document, account = accounted(source)
    assert to_text(document.blocks[1:]).split() == ["bakery.Oven", "Ask", "us.", "hob"]
    assert [part.name for part in account.unread] == ["bakery.Oven", "hob"]
    assert account.losses(document.blocks) == ("has content that could not be read: API reference (2)",)
    assert [rule for rule, _ in dropped(source)] == ["not shown"]
    assert not accounted("::: columns\nA.\n:::\n\n::: warning\nHot.\n\n```\n::: a.b\n```")[1].unread
