"""What to look at before spending: `kb plan` and `kb spec`."""

import re
import uuid
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kb_assets.cli.options import all_editions, one_edition
from kb_assets.cli.output import emit, first_few, say
from kb_assets.model.errors import ConfigError
from kb_assets.model.hashing import digest

if TYPE_CHECKING:
    from kb_assets.reports.plan import Plan

_SEAL = re.compile(r"\n<!-- kb spec (\w+) -->\n\Z")


@click.command()
@all_editions
def plan(kb: str | None, edition: str | None, as_json: bool) -> None:
    """Show what a refresh would change and cost. It changes no release, and calls no paid service."""
    from kb_assets.cli.progress import Display
    from kb_assets.config import load
    from kb_assets.reports import plan as planning
    from kb_assets.stages.context import Context
    from kb_assets.stages.outcome import gravest

    codes, planned = set(), set[tuple[str, str]]()
    for each in load(offline=True).editions(kb, edition):
        with (
            Display(each, to_stderr=True) as outcome,
            closing(Context(each, str(uuid.uuid4()), outcome)) as context,
        ):
            found = planning.plan(context, outcome, planned)
        (emit if as_json else _show)(found)
        codes.add(outcome.exit_code)
    raise SystemExit(gravest(codes))


@click.command()
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: beside kb.yaml."
)
@one_edition
def spec(output: Path | None, kb: str | None, edition: str | None, as_json: bool) -> None:
    """Write the ingestion specification, from what was measured or from declared estimates."""
    from kb_assets.cli.progress import Display
    from kb_assets.config import load
    from kb_assets.reports.spec import specification
    from kb_assets.stages.context import Context

    project = load(offline=True)
    chosen = project.edition(kb, edition)
    editions = len(project.editions(chosen.knowledge_base))
    slug = re.sub(r"[^a-z0-9]+", "-", (str(chosen) if editions > 1 else chosen.knowledge_base).lower())
    path = output or project.path.with_name(f"kb-ingestion-spec-{slug}-{datetime.now(UTC):%Y-%m}.md")
    if path.exists() and not _is_as_written(path.read_text(encoding="utf-8", errors="replace")):
        raise ConfigError(
            f"{path} has been edited, and was left as it is. Move it, or name another with --output."
        )
    with (
        Display(chosen, to_stderr=True) as outcome,
        closing(Context(chosen, str(uuid.uuid4()), outcome)) as context,
    ):
        text = specification(context, outcome, editions)
    path.write_text(f"{text}\n<!-- kb spec {digest(text)} -->\n", encoding="utf-8")
    if as_json:
        emit({"path": str(path)})
    else:
        say(f"Wrote {path}")


def _is_as_written(text: str) -> bool:
    seal = _SEAL.search(text)
    return seal is not None and seal[1] == digest(text[: seal.start()])


def _show(plan: "Plan") -> None:
    say(f"A refresh of {plan.knowledge_base}/{plan.edition} would:", bold=True)
    for verb, urls in (("add", plan.added), ("change", plan.changed), ("remove", plan.removed)):
        say(f"  {verb} {len(urls):,} documents")
        for url in first_few(urls):
            say(f"    {url}")
    say(f"  embed {plan.chunks:,} chunks, {plan.tokens:,} tokens: ${plan.cost.embedding:,.4f}")
    say(f"  send {plan.ocr_pages:,} pages to paid OCR: ${plan.cost.ocr:,.4f}")
    say(f"  cost ${plan.cost.total:,.4f} in all", bold=True)
    if plan.failed_gates:
        say(f"  be stopped by {', '.join(plan.failed_gates)}", colour="red")
