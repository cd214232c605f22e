"""Sentences that are unique and easy to find. Each is known by its mark, such as `zq0042`."""

import re

_MARK = re.compile(r"zq\d{4}")
_NOUNS = """anchor apron barrel basket beacon bridge bucket cabin candle canvas carpet cellar chimney compass
cradle curtain engine fence ferry furnace garden hammer harbour helmet kettle ladder lantern magnet meadow mirror
needle orchard paddle pillar pulley quarry ribbon saddle shovel spindle tunnel turbine valve wagon window"""
_ADJECTIVES = """amber bitter brisk clumsy crooked dusty eager faded gentle hollow humble jagged lofty mellow narrow
nimble polished quiet rusty silent sturdy tidy velvet weary wooden"""
_VERBS = "carries cleans covers follows guards holds lifts measures moves opens paints repairs shelters turns weighs"


def marks_in(text):
    """The sentences that a text quotes. A sentence begins with its mark, so a short excerpt shows it too."""
    return frozenset(_MARK.findall(text))


def mark_of(sentence):
    return _MARK.search(sentence)[0]


def new_sentence(rng, number):
    def thing():
        return f"the {rng.choice(_ADJECTIVES.split())} {rng.choice(_NOUNS.split())}"

    verbs = rng.sample(_VERBS.split(), 2)
    return (
        f"Rule zq{number:04} says that {thing()} {verbs[0]} {thing()} while {thing()} {verbs[1]} {thing()}."
    )


def new_title(rng, number):
    return f"The {rng.choice(_ADJECTIVES.split())} {rng.choice(_NOUNS.split())} {number}"
