"""What could bring a hidden element into view: another rule, a control or a script."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kb_assets.cleaning.html.cascade import MOST_RIVALS, least_rank_of, rank_of, selected
from kb_assets.cleaning.html.names import HEADINGS
from kb_assets.support import css
from kb_assets.support.css import Effect, own_names, subject_of
from kb_assets.support.css_rules import StyleRule

UNFOLDS = re.compile(
    r"accordion|collaps|answer|faq|expand|toggle|spoiler|panel|\btab|drop(?:downbody|text)", re.IGNORECASE
)
"""In the name of a tab or a collapsed section, which is hidden and yet content."""

_SHOWS = re.compile(r"display\s*:\s*+(?!none)|visibility\s*:\s*visible", re.IGNORECASE)
# As in Tailwind's `md:block` and Bootstrap's `d-md-block`, whose rules may be in a linked style sheet.
_SHOWN_AT_SOME_WIDTH = re.compile(
    r"(?::!?|\bd-\w+-)(?:block|inline|flex|grid|table|contents|list-item|flow-root|line-clamp)|\bshow-on-"
)
_STATE = re.compile(r":(?:checked|target|hover|focus)[\w-]*|\[(?:open|aria-expanded)[^\[\]]*+\]")
_BRINGS_BACK = re.compile(r"(?<![\w-])(?:position:(?:static|relative)|(?:left|top|inset):(?!-\d{3}))")
_LOOKED_UP = re.compile(
    r"(?:querySelector(?:All)?|getElementById|getElementsByClassName|\$|jQuery"
    r"""|classList\.(?:remove|toggle)|(?:remove|toggle)Class)\(\s*["'`]([^"'`]{1,200})"""
)
_WORD = re.compile(r"[\w-]+")


class Reveals:
    """All that could show the hidden elements of one page. Each part is worked out when it is first needed."""

    def __init__(self, page: LexborHTMLParser, rules: Sequence[StyleRule]) -> None:
        self._page, self._rules = page, rules

    @cached_property
    def names(self) -> set[str]:
        """Those that a rule, a control or a script can show, as a selector writes them: `.class`, `#id`, `tag`."""
        return {*_shown_by_rules(self._showing), *_named_by_controls(self._page), *self._named_by_scripts}

    def may_switch_off(self, rule: StyleRule) -> bool:
        """Whether a script could take away a class that the rule asks of an ancestor, such as `no-js`."""
        around = set(css.names_in(rule.selector)).difference(own_names(rule.selector))
        return any(name.startswith(".") and name in self._switches for name in around)

    def overrule(self, rule: StyleRule, node: LexborNode) -> bool:
        """Whether a rule that need not name the element can undo what this one does to it."""
        if not css.MAY_HIDE.search(rule.declarations):
            rank = least_rank_of(css.with_only(rule, css.PROPERTIES[Effect.MOVES_AWAY]))
            return any(self._brought_back.get(name, ()) >= rank for name in names_of(node))
        if keeps_its_place(rule.declarations) and node.mem_id in self._around_what_is_visible:
            return True
        if len(self._nameless) > MOST_RIVALS:
            return True
        rank = least_rank_of(css.with_only(rule, css.PROPERTIES[Effect.HIDES]))
        return self._shown_without_a_name.get(node.mem_id, ()) >= rank

    @cached_property
    def _showing(self) -> list[StyleRule]:
        showing = (rule for rule in self._rules if _SHOWS.search(rule.declarations))
        return list(dict.fromkeys(css.with_only(rule, css.PROPERTIES[Effect.HIDES]) for rule in showing))

    @cached_property
    def _nameless(self) -> list[StyleRule]:
        return [rule for rule in self._showing if not own_names(css.without_brackets(rule.selector))]

    @cached_property
    def _shown_without_a_name(self) -> dict[int, tuple[int, ...]]:
        """For each element, the rank of the best rule that selects it now, or would after a click."""
        return {
            node.mem_id: rank_of(rule)
            for rule in sorted(self._nameless, key=rank_of)
            for selector in {rule.selector, _STATE.sub(_in_any_state, rule.selector)}
            for node in selected(self._page, selector)
        }

    @cached_property
    def _around_what_is_visible(self) -> set[int]:
        """Unlike `display`, `visibility` can be switched on again inside a hidden element."""
        found = set()
        for rule in [rule for rule in self._showing if "visible" in rule.declarations][:MOST_RIVALS]:
            for node in selected(self._page, rule.selector):
                ancestor = node.parent
                while ancestor is not None and ancestor.mem_id not in found:
                    found.add(ancestor.mem_id)
                    ancestor = ancestor.parent
        return found

    @cached_property
    def _brought_back(self) -> dict[str, tuple[int, ...]]:
        """For each name, the rank of the best rule that puts it on the screen. A skip link's does not count."""
        rules = (
            rule
            for rule in self._rules
            if _BRINGS_BACK.search(rule.declarations) and not re.search(":focus|:active", rule.selector)
            if not css.CAUSES[Effect.MOVES_AWAY].search(rule.declarations)
        )
        return {
            name: rank_of(rule) for rule in sorted(rules, key=rank_of) for name in own_names(rule.selector)
        }

    @cached_property
    def _named_by_scripts(self) -> set[str]:
        return set(_named_by_scripts(self._page))

    @cached_property
    def _switches(self) -> set[str]:
        """Scripts keep the theme, the chosen platform and the like as classes of `html` and `body`."""
        if self._page.css_first("script:not([type*=json])") is None:
            return set()
        return self._named_by_scripts.union(*map(names_of, self._page.css("html, body")))


def _in_any_state(state: re.Match[str]) -> str:
    return "[id]" if state[0] == ":target" else ":not(no-such-element)"


def keeps_its_place(style: str) -> bool:
    """Whether it makes an element invisible, and yet leaves it its room."""
    declared = css.declarations_of(style)
    return declared.get("visibility") == "hidden" and declared.get("display") != "none"


def names_of(node: LexborNode) -> list[str]:
    """Return its tag and its classes, as a selector writes them."""
    return [node.tag or "", *(f".{name}" for name in _classes(node))]


def _shown_by_rules(showing: Sequence[StyleRule]) -> Iterator[str]:
    for rule in showing:
        if names := own_names(rule.selector):
            yield from names
        elif _STATE.search(rule.selector) and (tag := _WORD.match(subject_of(rule.selector))):
            yield tag[0].lower()


def _named_by_controls(page: LexborHTMLParser) -> Iterator[str]:
    for node in page.css("a[href^='#'], [aria-controls], [data-target], [data-bs-target], [onclick]"):
        for name in ("href", "aria-controls", "data-target", "data-bs-target", "onclick"):
            yield from (f"#{word}" for word in _WORD.findall(node.attrs.get(name) or ""))


def _named_by_scripts(page: LexborHTMLParser) -> Iterator[str]:
    for script in page.css("script"):
        for word in _WORD.findall(" ".join(_LOOKED_UP.findall(script.text()))):
            yield from (f".{word}", f"#{word}")


def shows_itself(node: LexborNode) -> bool:
    style, classes = node.attrs.get("style") or "", node.attrs.get("class") or ""
    return bool(_SHOWS.search(style) or _SHOWN_AT_SOME_WIDTH.search(classes))


def follows_a_control(node: LexborNode) -> bool:
    """Whether it stands right after something to click, as the body of an accordion does."""
    before = _beside(node, "prev")
    if before is None:
        return False
    attrs = before.attributes
    classes = attrs.get("class") or ""
    return (
        before.tag in ("button", "label")
        or ((before.tag in HEADINGS or before.tag == "dt") and before.css_first("button") is not None)
        or "onclick" in attrs
        or "aria-expanded" in attrs
        or (attrs.get("href") or "").startswith(("#", "javascript:"))
        or "cursor-pointer" in classes.split()
        or UNFOLDS.search(classes) is not None
    )


def is_the_only_answer(node: LexborNode) -> bool:
    """Whether it follows a question that would have no answer without it."""
    before, after = _beside(node, "prev"), _beside(node, "next")
    is_last = after is None or (before is not None and after.tag == before.tag != node.tag)
    return is_last and before is not None and before.text().rstrip().endswith(("?", "？"))


def is_a_later_step(node: LexborNode, hiding_classes: frozenset[str]) -> bool:
    """Whether it is a box that follows one with the same classes, which is shown."""
    before, own = _beside(node, "prev"), _classes(node) - hiding_classes
    if before is None or node.tag != before.tag or node.tag not in ("div", "section", "fieldset"):
        return False
    return bool(own) and own <= _classes(before) and hiding_classes.isdisjoint(_classes(before))


def _classes(node: LexborNode) -> set[str]:
    return set((node.attrs.get("class") or "").split())


def _beside(node: LexborNode, side: Literal["prev", "next"]) -> LexborNode | None:
    """Return the nearest element on that side."""
    other: LexborNode | None = getattr(node, side)
    while other is not None and not other.is_element_node:
        other = getattr(other, side)
    return other
