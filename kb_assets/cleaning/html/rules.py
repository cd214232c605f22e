"""The names under which parts of a page are dropped, as `--dropped` shows them. See docs/dropped.md."""

from enum import StrEnum


class Rule(StrEnum):
    """Why a part of a page is not in its document."""

    BUTTON = "button or icon"
    CODE_DECORATION = "line number or label of code"
    COMMENTS = "readers' comments"
    CONTENTS = "table of contents"
    COOKIE_NOTICE = "cookie notice"
    DRAWING = "text in a drawing"
    FALLBACK = "shown only without scripts or media"
    FOOTER = "site header or footer"
    FORM_FIELD = "form field"
    FORMULA = "formula kept as its source"
    PERMALINK = "permalink"
    PLACEHOLDER = "loading placeholder"
    READING_AID = "reading aid"
    SCREEN_READER = "label for screen readers"
    SELECTOR = "selector in kb.yaml"
    SITE_NAME = "site name"
    STOCK_PHRASE = "stock phrase"
    TEMPLATE = "site template"

    ANNOUNCEMENT = "announcement"
    HIDDEN = "hidden"
    LIKELY_CHROME = "side bar or banner"
    LINK_ROW = "row of links"
    NAVIGATION = "navigation"
    OUTSIDE = "outside the main content"


GUESSES = frozenset(
    {Rule.ANNOUNCEMENT, Rule.HIDDEN, Rule.LIKELY_CHROME, Rule.LINK_ROW, Rule.NAVIGATION, Rule.OUTSIDE}
)
"""Prose that one of these drops may be the author's own."""
