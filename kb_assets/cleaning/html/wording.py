"""What a passage's words say about it.

A whole sentence is never dropped only because of where it stands, or because a site repeats it: a safety notice
does both. It also has to read like a site that talks about itself.
"""

import re
from collections.abc import Iterable

from kb_assets.cleaning.html.evidence import SIGNAL_WORDS, is_sentence, unlinked_lines
from kb_assets.cleaning.html.tree import Element

COLOPHON = re.compile(r"©|\(c\) ?\d{4}|\bcopyright\W+\d{4}|all rights reserved", re.IGNORECASE)

_SITE_TALK = re.compile(
    r"\b(?:(?:uses?|using|accept|use of) cookies|cookie (?:policy|settings|preferences)|privacy policy|trademarks?"
    r"|terms of (?:use|service)|newsletter|subscribe|sign up|register now|get in touch|we(?:['’]re| are) hiring"
    r"|(?:follow|contact|join|email|star|support|sponsor|(?:write|talk) to) us|your feedback|donate|webinar"
    r"|free trial|try \w+ (?:for )?free|(?:book|request|get) a demo|get started|\d+% off|welcome to"
    r"|(?:trusted|loved|sponsored) by|(?:built|made) with (?:love|care)|thanks? (?:you )?for|announcing|introducing"
    r"|out now|now available|\d\.\d+ (?:is (?:out|here)|(?:is |has been )?released)|(?:new|latest) (?:look|design)"
    r"|enable javascript|your browser)\b",
    re.IGNORECASE,
)
_CAUTION = re.compile(
    rf"\b(?:{SIGNAL_WORDS}|hazard\w*|emergency|must|never|do not|prohibited|forbidden|recall\w*"
    r"|deprecated|obsolete|superseded|withdrawn|no longer)\b",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(" [|·•] ")
_SLOGAN_VERBS = ("makes", "builds", "helps", "provides", "offers", "is a", "is an", "is the")
_WORDS_IN_A_STATEMENT = 6
"""So many words in a line are a sentence, even with no full stop."""


def statements(element: Element) -> list[str]:
    """The element's lines that say something, as opposed to labels and links."""
    parts = (part for line in unlinked_lines(element) for part in _SEPARATOR.split(line))
    return list(filter(_is_statement, parts))


def _is_statement(line: str) -> bool:
    if is_sentence(line):
        return True
    words = [word for word in line.split() if word != "link" and word.strip(",;:!()").isalpha()]
    return len(words) >= _WORDS_IN_A_STATEMENT or (len(words) > 1 and _CAUTION.search(line) is not None)


def says_something_of_its_own(element: Element, site_names: Iterable[str] = ()) -> bool:
    """Whether it has a sentence that is more than the site's talk of itself."""
    slogan_openings = tuple(f"{name.casefold()} {verb} " for name in site_names for verb in _SLOGAN_VERBS)
    return not all(_is_site_talk(line, slogan_openings) for line in statements(element))


def _is_site_talk(line: str, slogan_openings: tuple[str, ...]) -> bool:
    if _CAUTION.search(line):
        return False
    is_slogan = line.casefold().startswith(slogan_openings)
    return is_slogan or bool(_SITE_TALK.search(line) or COLOPHON.search(line))
