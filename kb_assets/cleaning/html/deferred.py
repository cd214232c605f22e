"""Content that is in a page's markup, but not in its place: React's streamed parts, and shadow roots."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.html.limits import MAX_DEPTH, too_deep
from kb_assets.cleaning.html.rules import Rule

# React's ids are an optional prefix, a letter and a number in hexadecimal. `S` is a part, and `B` or `P` its place.
_STREAMED_ID = re.compile(r"(.*)([BPS]):([0-9a-f]+)")
_OPENS_BOUNDARY = frozenset({"$", "$?", "$!"})
_CLOSES_BOUNDARY = "/$"
_WAITING = re.compile(r"\W*(?:loading|please wait)\b.{0,30}", re.IGNORECASE)
_MOST_SHADOW_LEVELS = 20


def place_deferred_content(page: LexborHTMLParser, account: Account) -> None:
    """Move it to where a browser shows it. Both kinds leave a `template` element in that place."""
    if page.css_first("template"):
        _place_streamed_parts(page, account)
        _open_shadow_roots(page)


def _place_streamed_parts(page: LexborHTMLParser, account: Account) -> None:
    """React sends the slow parts of a page last, hidden, and leaves it to a script to move them into place."""
    places = {_number(node, "BP"): node for node in page.css("template[id*=':']")}
    # Rows and cells come in a hidden table.
    for part in page.css("[hidden][id*='S:'], table[hidden] [id*='S:']") if places else ():
        number = _number(part, "S")
        place = places.pop(number, None) if number else None
        if place is None or _is_inside(place, part):
            continue
        if _number(place, "B"):
            for node in _placeholder(place):
                account.drop(Rule.PLACEHOLDER, node.text(separator=" ") if not node.is_comment_node else "")
                node.decompose(recursive=False)
        for node in [*part.iter(include_text=True)]:
            place.insert_before(node, move=True)


def _number(node: LexborNode, letters: str) -> str | None:
    """What a part and its place have in common, if the node's id has one of these letters."""
    match = _STREAMED_ID.fullmatch(node.id or "") if node.is_element_node else None
    return f"{match[1]}:{match[3]}" if match and match[2] in letters else None


def _placeholder(place: LexborNode) -> list[LexborNode]:
    """What is shown until a part arrives, such as a spinner. It runs up to a closing comment.

    A minifier strips those comments. Then only a node that says "Loading" is known to be no content.
    """
    if place.prev is None or place.prev.comment_content not in _OPENS_BOUNDARY:
        after = place.next
        return [after] if after and not after.is_comment_node and _WAITING.fullmatch(after.text()) else []
    nodes: list[LexborNode] = []
    depth = 1
    node = place.next
    while node and not _number(node, "S"):
        if node.comment_content in _OPENS_BOUNDARY:
            depth += 1
        elif node.comment_content == _CLOSES_BOUNDARY:
            depth -= 1
        if not depth:
            return nodes
        nodes.append(node)
        node = node.next
    return []


def _is_inside(node: LexborNode, other: LexborNode) -> bool:
    for _ in range(MAX_DEPTH):
        if node.mem_id == other.mem_id or node.parent is None:
            return node.mem_id == other.mem_id
        node = node.parent
    raise too_deep()


def _open_shadow_roots(page: LexborHTMLParser) -> None:
    """A declarative shadow root is shown with no script. One inside another comes to light a round later."""
    for _ in range(_MOST_SHADOW_LEVELS):
        templates = page.css("template[shadowrootmode], template[shadowroot]")
        if not templates:
            return
        for template in templates:
            _open_shadow_root(template)
    raise too_deep()


def _open_shadow_root(template: LexborNode) -> None:
    """Put the root's content in its place, and the host's own children in the slots that it has for them."""
    fragments = template.template_fragments()
    if not fragments:  # Inside a formula or a drawing, the tag means nothing.
        template.decompose(recursive=False)
        return
    host, shadow = template.parent, fragments[0]
    slots = {slot.attrs.get("name") or "": slot for slot in reversed(shadow.css("slot"))}
    children = [node for node in host.iter(include_text=True) if node.tag != "template"] if host else []
    filled: dict[int, LexborNode] = {}
    for child in children:
        name = child.attrs.get("slot") if child.is_element_node else None
        if slot := slots.get(name or ""):
            slot.insert_before(child, move=True)
            if child.is_element_node or (child.text_content or "").strip():
                filled[slot.mem_id] = slot
    for slot in filled.values():  # What a slot holds is shown only if nothing fills it.
        slot.decompose(recursive=False)
    for node in [*shadow.iter(include_text=True)]:
        template.insert_before(node, move=True)
    template.decompose(recursive=False)
