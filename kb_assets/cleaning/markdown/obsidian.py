"""Obsidian's links, embeds, highlights and block ids.

`[[bin]]`, `==x==` and a final `^abc123` are also ordinary text, so they stay as written unless the file shows
itself to be a note. It does so, outside its code, by an embed, by a link with `|`, `#` or a title of several words,
by any link beside a comment, or by a capitalized link beside a highlight or a block id. A comment that stands apart
from the text is dropped in any file, and a link to a capitalized name or to a day gives its text in any.
"""

import re

from markdown_it.common.utils import normalizeReference
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from kb_assets.model.media import IMAGES

# Pages about JavaScript write the internal slots of objects in the same way.
_SLOT = r"(?:Prototype|Class|Call|Construct|Get|Set|Extensible|(?:[GS]et|Is)[A-Z][A-Za-z]+|[A-Z][A-Za-z]+Data)\]\]"
# Brackets are also doubled in `a[[i]]`, `[[1]](url)`, `[[ -f x ]]` and `[["a", "b"]]`.
WIKILINK = re.compile(
    rf"""(?<![A-Za-z\d\]`\\])(!?)\[\[(?![\s"':$-]|[\d\s,.]*\]\]|{_SLOT})"""
    r"([^\[\]\n]{1,300})(?<!\s)\]\](?![(\]`])"
)
_CONTENTS = ("toc", "_toc_", "_tosp_")
_SIZE = re.compile(r"\d+(?:x\d+)?")
_HIGHLIGHT = re.compile(r"(?<![\w=])==(?![\s=])([^=\n]{1,500})(?<!\s)==(?![\w=])")
_BLOCK_ID = re.compile(r"(?:^|[ \t])\^(?!\d+$)[A-Za-z\d-]{3,}$", re.MULTILINE)
_A_TITLE = re.compile(r"[A-Z][a-z]|\d{4}-\d\d-\d\d")
_ONLY_IN_A_WIKI = re.compile(r"[|#]|^[A-Z\d]\S* \S")


def is_note(source: str) -> bool:
    """Say whether the text, with its code masked, is Obsidian's.

    Each sign alone is also ordinary text: `[[bin]]` in TOML, `^main` in git, `==x==`. So it takes a link that only a
    wiki would have, or a link to a title beside another sign.
    """
    links = [link for link in WIKILINK.finditer(source) if link[2].lower() not in _CONTENTS]
    if any(link[1] or _ONLY_IN_A_WIKI.search(link[2]) for link in links):
        return True
    if source.count("%%") > 1:
        return bool(links)
    has_a_title = any(not link[2][0].islower() for link in links)
    return has_a_title and bool(_HIGHLIGHT.search(source) or _BLOCK_ID.search(source))


def wikilink(state: StateInline, silent: bool) -> bool:
    """Read `[[Note#Heading|text]]` and `![[file]]` as the words that Obsidian shows."""
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or normalizeReference(found[2]) in state.env.get("references", {}):
        return False
    if not (state.env.get("is_obsidian") or found[2].lower() in _CONTENTS or _A_TITLE.match(found[2])):
        return False
    if not silent:
        target, _, alias = found[2].replace("\\|", "|").partition("|")
        state.push("text", "", 0).content = _shown(state, target.strip(), alias.strip(), bool(found[1]))
    state.pos = found.end()
    return True


def _shown(state: StateInline, target: str, alias: str, is_embed: bool) -> str:
    if target.lower() in _CONTENTS:
        return ""
    if is_embed and target.lower().partition("#")[0].endswith((*IMAGES, ".svg", ".avif")):
        return " ".join(part for part in alias.split("|") if not _SIZE.fullmatch(part))
    if is_embed and (account := state.env.get("account")):
        account.add_unread("include", target)
    return alias or " > ".join(part for part in target.split("#") if part and not part.startswith("^"))


def marks(state: StateCore) -> None:
    """Remove the signs of `==highlights==`, and the ids that end blocks."""
    if not state.env.get("is_obsidian"):
        return
    for block in state.tokens:
        if block.children and ("^" in block.content or "==" in block.content):
            for token, following in zip(block.children, [*block.children[1:], None], strict=True):
                if token.type == "text":
                    token.content = _HIGHLIGHT.sub(r"\1", token.content)
                    if following is None:
                        token.content = _BLOCK_ID.sub("", token.content)
