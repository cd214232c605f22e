"""The sections about what is in the sources."""

from collections import Counter
from collections.abc import Iterator

from kb_assets.chunking.settings import STRATEGIES
from kb_assets.config import SourceConfig
from kb_assets.model.blocks import Block
from kb_assets.model.durations import describe
from kb_assets.reports.audit import Audit
from kb_assets.reports.spec.facts import Facts, bullets, paragraph, table, tally

_COLUMNS = (
    *("Source", "Connector", "Basis", "Documents", "Size", "Average length", "Quality flags"),
    *("Stated metadata", "Languages", "Binary content and OCR", "Exclusion rules"),
)
_SELECTING = {
    "include",
    "exclude",
    "ref",
    "since",
    "channels",
    "folders",
    "cql",
    "prefix",
    "prefixes",
    "exclude_labels",
}
_SUITS = {
    "article": "FAQs and short articles, by heading",
    "narrative": "policies and reports, by heading hierarchy",
    "table": "specifications and price lists, by rows",
    "hierarchical": "mixed pages; a split section is also stored as a parent",
    "paragraph": "PDF and OCR text, by page and paragraph",
}
_UNKNOWN = "not measured"


def audit_table(facts: Facts) -> Iterator[Block]:
    yield table(_COLUMNS, map(_row, facts.audits))
    yield paragraph(
        f"The governance age is {describe(facts.edition.spec.governance_age)}. An orphan is a page that no other page "
        "links to. Stated metadata is the share of documents whose title, date and author are their own or their "
        "source's; otherwise the title comes from the file's name, and the date from its modification time."
    )


def _row(audit: Audit) -> list[object]:
    source = audit.source
    named = [source.name, f"`{source.type}`"]
    if audit.basis == "unknown":
        return [*named, _UNKNOWN, *["unknown"] * 7, _exclusions(audit)]
    about, count = "about " * (audit.basis == "estimated"), max(audit.documents, 1)
    sizes = [
        f"{about}{audit.documents:,}",
        "unknown" if audit.megabytes is None else f"{about}{audit.megabytes:,.2f} MB",
        f"{about}{audit.words / count:,.0f} words",
    ]
    if audit.basis == "estimated":
        ocr = f"about {audit.scanned_pages:,} scanned pages"
        return [
            *named,
            "estimate",
            *sizes,
            _UNKNOWN,
            _UNKNOWN,
            ", ".join(audit.languages) or "unknown",
            ocr,
            _exclusions(audit),
        ]
    stated = "; ".join(f"{name} {audit.stated[name] / count:.0%}" for name in ("titles", "dates", "authors"))
    binary = {
        "binary files": sum(
            n
            for kind, n in audit.media_types.items()
            if not kind.startswith(("text/", "message/")) and "json" not in kind
        ),
        "pages awaiting OCR": audit.scanned_pages,
        "unread pictures": audit.unread_pictures,
    }
    return [
        *named,
        "measured",
        *sizes,
        tally(audit.flags),
        stated,
        tally(audit.languages),
        tally(binary),
        _exclusions(audit),
    ]


def _exclusions(audit: Audit) -> str:
    source = audit.source
    chosen = source.settings.model_dump(mode="json", include=_SELECTING, exclude_defaults=True)
    chosen |= source.scope.model_dump(mode="json", exclude_defaults=True)
    rules = [
        f"{key} `{', '.join(map(str, value)) if isinstance(value, list) else value}`"
        for key, value in chosen.items()
    ]
    return (
        "; ".join([*rules, *(f"skipped, {why}: {n:,}" for why, n in audit.skipped.most_common())]) or "none"
    )


def chunking(facts: Facts) -> Iterator[Block]:
    rows = (row for audit in facts.audits for row in _strategies(audit))
    yield table(("Source", "Strategy", "Documents", "Size (tokens)", "Overlap", "Reason"), rows)
    yield paragraph("Tokens are the embedding model's own. Exceptions to these sizes and overlaps:")
    yield bullets(
        [
            "A table or code block that fits is never split, and is never repeated in an overlap.",
            "A larger table repeats its header in each piece. Larger code is split at line ends.",
            "A numbered procedure stays with its introduction, or is split between steps and repeats it.",
            "No cut falls inside a sentence, unless the sentence alone is too long.",
        ]
    )


def _strategies(audit: Audit) -> Iterator[list[object]]:
    source = audit.source
    for name in STRATEGIES:
        reasons = Counter(
            {reason: n for (strategy, reason), n in audit.strategies.items() if strategy == name}
        )
        if reasons or (audit.basis != "measured" and source.chunking.strategy in (name, "auto")):
            size = source.chunking.applied_to(name)
            reason = reasons.most_common(1)[0][0] if reasons else _expected(source, name)
            yield [
                source.name,
                name,
                f"{reasons.total():,}" if reasons else _UNKNOWN,
                size.size,
                size.overlap,
                reason,
            ]


def _expected(source: SourceConfig, strategy: str) -> str:
    return f"chosen for {_SUITS[strategy]}" if source.chunking.strategy == "auto" else "set in kb.yaml"
