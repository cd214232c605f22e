"""`kb purge` and `kb gc`. Both act on the whole project, since its editions share one store."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from kb_assets.cli.operating import all_opened, narrow_first, reason_option, republish, signature
from kb_assets.cli.options import edition_options, whole_project
from kb_assets.cli.output import emit, say
from kb_assets.model.errors import KbError

if TYPE_CHECKING:
    from kb_assets.config import Project
    from kb_assets.stages.context import Context


@click.command()
@click.argument("target", metavar="URL-or-PATH")
@click.option("--lift", is_flag=True, help="Let it be indexed again, at the next refresh.")
@reason_option
@edition_options("all. Copies are purged from all in any case")
def purge(target: str, lift: bool, reason: str, kb: str | None, edition: str | None, as_json: bool) -> None:
    """Remove a document and its copies from everything that is stored, now, and keep them out."""
    from kb_assets.config import load
    from kb_assets.stages import purging

    narrow_first()
    with all_opened(project := load()) as contexts:
        chosen, signed = set(map(str, project.editions(kb, edition))), signature(reason)
        within = [context for context in contexts if str(context.edition) in chosen]
        record = (
            purging.lift(contexts, target, signed)
            if lift
            else purging.purge(contexts, within, target, signed)
        )
        left = (
            [] if lift else purging.out_of_reach(contexts[0], set(map(str, project.editions())), record.urls)
        )
        for url in sorted(record.urls):
            say(f"{'No longer purged' if lift else 'Purged'}: {url}", err=as_json)
        published = lift or all([republish(context) for context in contexts])  # noqa: C419 (every one, even after a failure)
        if not lift:
            _collect(project, contexts, retention=False)
    if as_json:
        emit({"lifted" if lift else "purged": sorted(record.urls)})
    if left:
        raise KbError(
            f"It is still stored for {', '.join(left)}, which kb.yaml no longer declares. Declare that again, and run "
            "this once more."
        )
    raise SystemExit(0 if published else 1)


@click.command()
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="Releases to keep. Default: `retention.releases`."
)
@whole_project
def gc(keep: int | None, as_json: bool) -> None:
    """Delete old releases and runs, and the captures, vectors and index versions that only they used."""
    from kb_assets.config import load

    narrow_first()
    with all_opened(project := load()) as contexts:
        removed = _collect(project, contexts, retention=True, keep=keep)
    if as_json:
        emit({"deleted": dict(removed)})
    else:
        say("Deleted " + ", ".join(f"{count:,} {name}" for name, count in removed.items()) + ".")


def _collect(
    project: "Project", contexts: list["Context"], *, retention: bool, keep: int | None = None
) -> Counter[str]:
    from kb_assets.orchestration.history import collect_garbage
    from kb_assets.orchestration.instance import follow_storage, open_instance

    follow_storage(project)
    with open_instance(project.state) as instance:
        return collect_garbage(instance, contexts, retention=retention, keep=keep)
