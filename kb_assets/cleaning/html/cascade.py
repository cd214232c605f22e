"""Which rules of a page's style sheets apply to an element, and in which order."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from kb_assets.support.css import specificity_of
from kb_assets.support.css_rules import StyleRule

MOST_CAUSES = 300
"""So many rules are followed for each effect, since each costs a search of the whole page."""
MOST_RIVALS = 1_000
"""If more rules could overrule those, the effect is not followed at all."""

# A step ends at a space or a `~`, each of which makes the parser try every ancestor or every earlier sibling.
_STEP = re.compile(r"(?:~\s*+)?(?:\s*+[>+]\s*+|\[[^\[\]]*+\]|\((?:[^()]|\([^()]*+\))*+\)|\\.|[^\s~])++")
_FEW_STEPS = 3
_REACHED = "data-reached-by-selector"


def selected(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    """Return the elements that it selects. A long one is taken step by step, or its time would be exponential."""
    steps = _STEP.findall(selector)
    if len(steps) <= _FEW_STEPS:
        return _search(page, selector)
    nodes = _search(page, steps[0])
    for step in steps[1:]:
        if not (reached := nodes):
            break
        for node in reached:
            node.attrs[_REACHED] = ""
        nodes = _search(page, f"[{_REACHED}] {step}")
        for node in reached:
            del node.attrs[_REACHED]
    return nodes


def _search(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    with suppress(SelectolaxError):  # Such as `::before`, which selects no element.
        return page.css(selector)
    return []


def rank_of(rule: StyleRule) -> tuple[int, ...]:
    """Return what decides between two rules. If it is the same for both, the later one wins."""
    is_important = "important" in rule.declarations
    # A rule in a layer yields to one in none, but among important rules it is the other way round.
    return is_important, rule.is_layered == is_important, *specificity_of(rule.selector)


def least_rank_of(rule: StyleRule) -> tuple[int, ...]:
    """Return the rank from which another rule may beat this one.

    The order of layers is not known. It counts for more than specificity, so that is no defence in a layer.
    """
    rank = rank_of(rule)
    return rank[:2] if rule.is_layered else rank


def rules_by_element(
    page: LexborHTMLParser, causes: Iterable[str], rules: Sequence[StyleRule]
) -> list[tuple[LexborNode, list[StyleRule]]]:
    """Return each element that one of the selectors in `causes` selects, with its rules. The last one wins."""
    found: dict[int, tuple[LexborNode, list[StyleRule]]] = {
        node.mem_id: (node, [])
        for selector in list(dict.fromkeys(causes))[:MOST_CAUSES]
        for node in selected(page, selector)
    }
    distinct = list(dict.fromkeys(reversed(rules)))[::-1]
    if not found or len(distinct) > MOST_RIVALS:
        return []
    for rule in sorted(distinct, key=rank_of):
        for node in selected(page, rule.selector):
            if node.mem_id in found:
                found[node.mem_id][1].append(rule)
    return list(found.values())
