"""The `--dropped` option of `kb preview` and `kb explain`, and its output."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING

import click

from kb_assets.cli.output import say

if TYPE_CHECKING:
    from kb_assets.cleaning.omissions import Omissions

dropped_option = click.option(
    "--dropped",
    is_flag=True,
    help="Show each passage that cleaning leaves out, under the rule that drops it.",
)


def show_omissions(omissions: "Omissions") -> None:
    """Print the passages by rule, and then the content that could not be read."""
    from kb_assets.cleaning.account import UNEXPLAINED

    by_rule = defaultdict(list)
    for passage in omissions.dropped:
        by_rule[passage.rule].append(passage.text)
    for rule, texts in by_rule.items():
        say(f"  dropped, {rule} ({len(texts):,}):", colour="yellow" if rule == UNEXPLAINED else "cyan")
        for text in dict.fromkeys(texts):
            say(textwrap.indent(text, "    "))
    for part in omissions.unread:
        say(f"  not read, {part.kind}: {part.name}", colour="yellow")
    if not (omissions.dropped or omissions.unread):
        say("  Nothing is dropped.")
