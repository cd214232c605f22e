"""What kind of page this is, from its heading and the text inside its navigation."""

import re

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser

from kb_assets.model.hashing import digest

NO_WORDS = digest("")
_SHORT = 400
_ALMOST_NOTHING = 120
_NOTICE = re.compile(
    r"(?:(?:oops|sorry|http|error|erreur|fehler|[45]\d\d) ?)*"
    r"(?:(?:internal |unexpected )?(?:server |application |runtime )?error(?: page)?|an? (?:\w+ )?error .*"
    r"|something (?:has )?(?:went|gone) wrong.*|bad gateway|gateway time ?out|(?:\w+ )?not found"
    r"|(?:(?:the|this) )?(?:(?:web ?)?site |service |page )?(?:is )?(?:temporarily |currently )?"
    r"(?:unavailable|offline|(?:down for |under |undergoing )?(?:scheduled )?maintenance(?: mode)?)"
    r"|(?:we ll |we will )?(?:be )?(?:right back|back (?:soon|shortly)).*|we (?:re|are) .*maintenance"
    r"|wartung(?:sarbeiten)?|(?:site )?en (?:maintenance|mantenimiento))?"
)
_SIGN_IN = re.compile(
    r"(?:please )?(?:(?:log|sign) ?(?:in|on)(?: (?:to|with|required).*)?|authentication required"
    r"|anmeld(?:en|ung)|connexion|se connecter|iniciar sesión|accedi|inloggen|ログイン|登录)"
)
# What tells one page of an empty calendar from the next.
_NUMBER_OR_DATE = re.compile(
    r".*\d.*|(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?"
    r"|(?:sept?|nov|dec)(?:ember)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
)


class Content(Struct, frozen=True, omit_defaults=True):
    wording: str | None = None
    """A digest of its words, without numbers and dates."""
    is_short: bool = False
    is_notice: bool = False
    """It is short, and its heading or its only sentence announces an error or maintenance."""
    says_sign_in: bool = False
    """The same, for an invitation to sign in."""
    asks_password: bool = False
    is_sign_in_form: bool = False
    """It asks for a password, and says next to nothing else."""


def read_content(tree: LexborHTMLParser) -> Content:
    """Takes the navigation and the links out of the tree."""
    heading, title = (node.text() if (node := tree.css_first(tag)) else "" for tag in ("h1", "title"))
    tree.strip_tags(["nav", "header", "footer", "aside"])
    main = tree.css_first("main, [role=main]") or tree.body
    if main is None:
        return Content()
    words = _words(main.text(separator=" "))
    numbers_and_dates = set(filter(_NUMBER_OR_DATE.fullmatch, set(words)))
    asks_password = main.css_first("input[type=password i]") is not None
    main.strip_tags(["a"])
    prose = main.text(separator=" ").strip()
    size = len(" ".join(prose.split()))
    labels = _labels(heading, title, prose) if size < _SHORT else []
    says_sign_in = any(map(_SIGN_IN.fullmatch, labels))
    return Content(
        wording=digest(" ".join(word for word in words if word not in numbers_and_dates)),
        is_short=size < _SHORT,
        is_notice=any(map(_NOTICE.fullmatch, labels)),
        says_sign_in=says_sign_in,
        asks_password=asks_password,
        is_sign_in_form=asks_password and (says_sign_in or size < _ALMOST_NOTHING),
    )


def _labels(heading: str, title: str, prose: str) -> list[str]:
    """What the page calls itself, in plain words. A title's later parts name the site."""
    own_title = re.split(r" [-|–—·] ", title)[0]
    texts = [heading, own_title, "" if heading else prose.partition(".")[0]]
    return [" ".join(words) for text in texts if (words := _words(text[:_SHORT]))]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
