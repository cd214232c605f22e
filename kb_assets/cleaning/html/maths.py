"""A formula's source, in place of the several renderings that KaTeX, MathJax and MediaWiki put on a page."""

from selectolax.lexbor import LexborNode

from kb_assets.cleaning.html.mathml import on_one_line

TAGS = frozenset({"math", "mjx-container", "script"})
CLASSES = frozenset({"katex", "mwe-math-element"})


def is_script(node: LexborNode) -> bool:
    return (node.attrs.get("type") or "").startswith("math/tex")


def source(node: LexborNode) -> str:
    """TeX between dollar signs where the page has it, and otherwise the formula written on one line."""
    formula = node.css_first("math") or node
    annotation = node.css_first('annotation[encoding="application/x-tex"]')
    if node.tag == "script":
        tex = node.text()
    else:
        tex = annotation.text() if annotation else formula.attrs.get("alttext") or ""
    if not tex.strip():
        return " ".join(on_one_line(formula).split()) or node.attrs.get("aria-label") or ""
    displayed = formula.attrs.get("display") == "block" or "mode=display" in (node.attrs.get("type") or "")
    fence = "$$" if displayed else "$"
    return fence + " ".join(tex.split()) + fence
