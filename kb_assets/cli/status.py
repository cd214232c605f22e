"""`kb status`."""

from typing import TYPE_CHECKING

import click

from kb_assets.cli.options import all_editions
from kb_assets.cli.output import emit, first_few, say, when
from kb_assets.model.inferences import describe

if TYPE_CHECKING:
    from kb_assets.stages.status import Status


@click.command()
@all_editions
def status(kb: str | None, edition: str | None, as_json: bool) -> None:
    """Show releases, gates and freshness."""
    from kb_assets.config import load
    from kb_assets.stages.status import status_of

    for each in load(lenient=True).editions(kb, edition):
        (emit if as_json else _show)(status_of(each))


def _show(status: "Status") -> None:
    live = f"release {status.release} is live" if status.release else "nothing is live yet; run `kb refresh`"
    say(f"{status.knowledge_base}/{status.edition}: {live}", bold=True)
    for release in status.releases:
        mark = "*" if release.number == status.release else " "
        size = f"{release.documents:,} documents, {release.chunks:,} chunks"
        say(f"  {mark} release {release.number}, {when(release.promoted_at)}: {size}")
    for source in status.sources:
        say(
            f"  source {source.name}: {source.documents:,} documents, last retrieved {when(source.last_retrieved)}"
        )
        for line in describe(source.inferred):
            say(f"    inferred {line}")
        failing = [f"{f.item} (last retrieved {when(f.last_retrieved)}): {f.cause}" for f in source.failing]
        for line in first_few(failing):
            say(f"    failing: {line}", colour="yellow")
        for url in first_few(source.deleted_but_served):
            say(f"    deleted but still served: {url}", colour="yellow")
    unpassed = [gate for gate in status.gates if gate.outcome != "passed"]
    if status.gates:
        say(f"  gates: {len(status.gates) - len(unpassed)} of {len(status.gates)} passed")
    for gate in unpassed:
        colour = "red" if gate.outcome == "blocked" else "yellow"
        say(f"    {gate.gate} {gate.outcome}: {gate.message} {gate.fix}".rstrip(), colour=colour)
    if hold := status.hold:
        say(f"  promotions are held until `kb approve`: rolled back by {hold.signature}", colour="yellow")
    for url in first_few(status.purged):
        say(f"  purged: {url}")
    for asset, error in status.errors.items():
        say(f"  {asset} failed: {error}", colour="red")
