"""`kb report`: one page that needs nothing else, and can be passed around."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from kb_assets.model.builds import Member
from kb_assets.model.chunks import ChunkSet
from kb_assets.model.errors import KbError
from kb_assets.model.questions import RESULTS, TOP
from kb_assets.reports.history import Step, steps
from kb_assets.reports.page.plots import Plot, plot
from kb_assets.stages import previews
from kb_assets.stages.context import Context
from kb_assets.stages.duplicates import near_duplicates
from kb_assets.stages.slots import servable
from kb_assets.stages.standing import standing
from kb_assets.stages.status import status_of

_TOKENS_PER_BAR = 64
_AGES = {"< 7d": 7, "< 30d": 30, "< 6mo": 183, "< 1y": 365, "< 2y": 730}
_RECENT_RELEASES = 60
_SCORES = (f"hit@{TOP}", f"MRR@{RESULTS}", f"nDCG@{RESULTS}")


def report(context: Context, groups: Collection[str]) -> str:
    """It counts every document, but names and quotes only those that are public or readable by `groups`."""
    edition, ledger, live = context.edition, context.ledger, context.ledger.releases.live()
    if live is None:
        raise KbError(f"{edition} has no live release yet. Run `kb refresh`.")
    members = servable(context, live.build)
    shown = {member.url: member for member in members.values() if member.readers.admits(groups)}
    corpora = {
        r.source: r.changes for _, _, r in standing(ledger, edition) if r.stage == "corpus" and r.changes
    }
    history = steps(ledger, {name: source.cleaning.ocr.cost(1) for name, source in edition.sources.items()})
    alike = [
        ([m.url for m in each.members if m.url in shown], each)
        for each in near_duplicates(ledger, live.build)
    ]
    return _template().render(
        edition=edition,
        now=datetime.now(UTC),
        live=live,
        status=status_of(edition),
        documents=len(members),
        withheld=len(members) - len(shown),
        chunks=_by_source(members.values()),
        merged=Counter(source for member in members.values() for source, _ in member.copies),
        skipped={name: Counter(changes.skipped.values()).most_common() for name, changes in corpora.items()},
        content_plots=[_sizes(context, members), _ages(members.values())],
        history_plots=list(_over_releases(history[-_RECENT_RELEASES:])),
        spent=sum(step.cost for step in history),
        alike=alike,
        sample=previews.sample(
            ledger, {url: (member.chunk_set, member.chunks) for url, member in shown.items()}
        ),
    )


def _by_source(members: Iterable[Member]) -> Counter[str]:
    chunks: Counter[str] = Counter()
    for member in members:
        chunks[member.source] += member.chunks
    return chunks


def _sizes(context: Context, members: Mapping[str, Member]) -> Plot:
    chunk_sets = (
        context.ledger.results.payload(member.chunk_set).read(ChunkSet) for member in members.values()
    )
    bars = Counter(
        c.tokens // _TOKENS_PER_BAR for each in chunk_sets for c in each.chunks if c.kind != "parent"
    )
    span = range(max([*bars, 7]) + 1)
    return plot(
        "Chunks by size, in tokens",
        "bars",
        [f"{n * _TOKENS_PER_BAR}+" for n in span],
        {"chunks": [bars[n] for n in span]},
    )


def _ages(members: Iterable[Member]) -> Plot:
    def band(modified: datetime | None) -> str:
        if modified is None:
            return "undated"
        days = (datetime.now(UTC) - modified).days
        return next((name for name, most in _AGES.items() if days < most), "older")

    counts = Counter(band(member.metadata.modified) for member in members)
    labels = [*_AGES, "older", "undated"]
    return plot(
        "Documents by time since they were modified",
        "bars",
        labels,
        {"documents": [counts[name] for name in labels]},
    )


def _over_releases(history: list[Step]) -> Iterator[Plot]:
    if not history:
        return
    labels = [str(step.release) for step in history]
    asked = "questions" if "questions" in history[-1].figures else "generated probes"
    # Probes are far easier than questions, so the two are never drawn as one line.
    alike = [
        step.figures if ("questions" in step.figures) == (asked == "questions") else {} for step in history
    ]
    yield plot(
        f"Retrieval by release, on {asked}",
        "lines",
        labels,
        {n: [f.get(n) for f in alike] for n in _SCORES},
        "{:.2f}",
    )
    yield plot(
        "Documents by release",
        "bars",
        labels,
        {"documents": [step.figures.get("documents") for step in history]},
    )
    yield plot(
        "Cost by release, in US dollars", "bars", labels, {"cost": [step.cost for step in history]}, "${:.2g}"
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {
        "count": "{:,}".format,
        "when": lambda at: f"{at:%Y-%m-%d %H:%M} UTC" if at else "never",
    }
    return environment.get_template("report.html")
