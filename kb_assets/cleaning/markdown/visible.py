"""The text of a Markdown file, found without the parser, to check the converter's result against."""

import re
from html import unescape

_MARKUP = re.compile(
    "|".join(
        [
            r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1>|\Z)",
            r"""</?[A-Za-z][\w.:-]*+(?:"[^"<]{0,2000}+"|[^<>]){0,2000}+>""",  # A tag.
            r"(?<=\])\((?:[^()\n]|\([^()\n]*+\)){0,2000}+\)|(?<=\])\[[^\[\]\n]*+\]",  # A link's target.
            r"^[ >]*+\[[^\]^\n][^\]\n]*+\]:\s*+[^\n]*",  # The same, given apart.
            r"^[ \t>]*+(?:[-*+] +|\d+\. +)?(?:```|~~~|:::|///|!!!|\?\?\?)[^\n]*",  # A fence's first line.
            r"^[ \t>]*+(?:\d+[.)](?=\s)|:[\w-]++:[^\n]*|\([\w:./ -]++\)=$|Table:)",  # A number or an option.
            r"^[ \t>]*+(?:#|%%|//)\|[^\n]*",  # A cell's option.
            r":(?:material|octicons|simple|fontawesome)-[\w-]++:|\{(?:octicon|fa[bsr]?|material-\w++)\}`[^`\n]*+`",
            r":(?:white_check_mark|heavy_check_mark|heavy_multiplication_x|x):",
            r":::[\w-]++ [^\n]{0,1000}?:::|^ *+\.\. [\w-]++::",  # A tag of Microsoft Learn, or a directive.
            r"\{[^{}]{0,2000}+\}",  # A shortcode, an expression, a role's name or attributes.
            r"\[!\w[^\]\n]{0,500}+\]|!\[\[[^\]\n]{0,300}+\]\]|\[\[[^\]|\n]{0,300}+\||[ ]\^[\w-]++$",
        ]
    ),
    re.DOTALL | re.MULTILINE,
)


def visible_text(source: str) -> str:
    """Return the source less all that looks like markup, even in code: that can only hide a loss there."""
    return unescape(_MARKUP.sub(" ", source))
