"""Reads a Word file's numbering schemes, and counts its list items."""

from collections import defaultdict

from kb_assets.cleaning.office.lists import DEEPEST_LEVEL, ItemCounter, Label, Level
from kb_assets.cleaning.office.xml import Element, W, attribute

_VAL = f"{W}val"


class Numbering:
    def __init__(self, root: Element) -> None:
        self._lists = {entry.get(f"{W}numId"): entry for entry in root.iterfind(f"{W}num")}
        self._schemes = {entry.get(f"{W}abstractNumId"): entry for entry in root.iterfind(f"{W}abstractNum")}
        self._by_style = {attribute(entry, f"{W}styleLink", _VAL): entry for entry in self._schemes.values()}
        self._levels: dict[str, list[Level]] = {}
        self._counters: dict[Element, ItemCounter] = defaultdict(ItemCounter)
        self._begun: set[tuple[str, int]] = set()

    def next(self, key: str | None, depth: int) -> Label | None:
        """Return the next item's label. Lists of one scheme count on, unless one says where it starts."""
        own = self._lists.get(key)
        scheme = self._schemes.get(attribute(own, f"{W}abstractNumId", _VAL))
        if shared := attribute(scheme, f"{W}numStyleLink", _VAL):
            scheme = self._by_style.get(shared)
        if key is None or own is None or scheme is None:
            return None
        if key not in self._levels:
            self._levels[key] = [_level(own, scheme, at) for at in range(DEEPEST_LEVEL + 1)]
        counter = self._counters[scheme]
        restart = attribute(own, f"{W}lvlOverride[@{W}ilvl='{depth}']/{W}startOverride", _VAL)
        if restart and (key, depth) not in self._begun:
            counter.restart(depth, int(restart))
        self._begun.add((key, depth))
        return counter.next(self._levels[key], depth)


def _level(own: Element, scheme: Element, depth: int) -> Level:
    level = f"{W}lvl[@{W}ilvl='{depth}']"

    def setting(path: str, name: str = _VAL) -> str:
        overridden = attribute(own, f"{W}lvlOverride/{level}/{W}{path}", name)
        return overridden or attribute(scheme, f"{level}/{W}{path}", name) or ""

    return Level(
        form=setting("numFmt"),
        template=setting("lvlText"),
        start=int(setting("start") or 1),
        font=setting(f"rPr/{W}rFonts", f"{W}ascii"),
        restarts=setting("lvlRestart") != "0",
        is_legal=scheme.find(f"{level}/{W}isLgl") is not None,
    )
