import pytest

from kb_assets.cleaning.account import LOST_PROSE, Account, Dropped
from kb_assets.cleaning.comparison import missing_passages
from kb_assets.model.blocks import Heading, Paragraph, literal

KEPT = "Close the valve before you open the filter housing."
LONG = "The pump has to be primed by hand whenever the tank has run dry for more than an hour. " * 3


def paragraphs(*texts):
    return [Paragraph(literal(text)) for text in texts]


@pytest.mark.parametrize(
    ("original", "result"),
    [
        ("Left one\nRight one\nLeft two\nRight two", "Left one Left two\nRight one | Right two"),
        ("The main-\ntenance of the ﬁlter", "the maintenance of the filter"),
        ("It costs 3201 a year", "It costs 320^1 a year"),
        ("水を止めてください。", "水を 止めて ください"),
    ],
)
def test_text_that_was_only_moved_or_spaced_differently_is_not_missing(original, result):
    assert missing_passages(original, result) == []


@pytest.mark.parametrize(
    ("original", "result", "missing"),
    [
        (f"Open the drain.\n{KEPT}", KEPT, ["Open the drain."]),
        ("The gap is at most 40 µm on each side", "The gap is at most 40 mm on each side", ["µm"]),
        ("Heron\n5\nEgret\n5", "Heron | 5\nEgret", ["5"]),
    ],
)
def test_the_missing_part_of_a_line_is_found_even_if_its_words_are_elsewhere(original, result, missing):
    assert missing_passages(original, result) == missing


def test_what_no_rule_claims_is_unexplained():
    account = Account()
    account.add_visible(f"Pump manual, page 3\n{KEPT}\nWear gloves.")
    account.drop("running header", "Pump manual,\n page 3")
    assert account.dropped(paragraphs(KEPT)) == [
        Dropped("running header", "Pump manual, page 3"),
        Dropped("unexplained", "Wear gloves."),
    ]


@pytest.mark.parametrize(("is_guess", "losses"), [(True, (LOST_PROSE,)), (False, ())])
def test_only_guesses_and_unexplained_text_count_as_lost_prose(is_guess, losses):
    account = Account()
    account.add_visible(lambda: f"{KEPT}\n{LONG}")
    account.drop("some rule", LONG, is_guess=is_guess)
    assert account.losses(paragraphs(KEPT)) == losses


def test_unread_content_is_counted_by_kind_and_is_fatal_only_if_no_text_is_left():
    account = Account()
    account.add_unread("include", "parts/secret-plan.md")
    account.add_unread("include", "parts/ports.md")
    losses = ("has content that could not be read: include (2)",)
    assert (account.losses(paragraphs("Ports:")), account.fatal_losses(paragraphs("Ports:"))) == (losses, ())
    assert account.fatal_losses([Heading(1, literal(KEPT))]) == losses
