"""The sections about keeping the index current and trustworthy."""

from collections.abc import Iterator
from datetime import timedelta

from kb_assets.config import SourceConfig
from kb_assets.config.automation import Schedule
from kb_assets.model.blocks import Block
from kb_assets.model.durations import describe
from kb_assets.model.verdicts import APPROVABLE, GATES
from kb_assets.reports.spec.facts import Facts, paragraph, subheading, table
from kb_assets.stages.standing import standing

_REVIEWS = {
    "never": "A release that passes its gates goes live with no review.",
    "changes": "A person reviews the first release, and any that follows a change of cleaning or chunking settings.",
    "always": "A person reviews every release.",
}


def refresh_policy(facts: Facts) -> Iterator[Block]:
    edition = facts.edition
    yield paragraph(f"All sources are refreshed together on the schedule {_cron(edition.schedule)}.")
    yield table(
        ("Source", "Own schedule", "Watched", "Webhook", "Full listing"),
        (_refresh(a.source, edition.own_schedule(a.source.name)) for a in facts.audits),
    )
    alerts = ", ".join(type(channel).__name__ for channel in edition.alerts) or "no channel yet"
    yield paragraph(
        "A deleted document leaves the index at the next refresh, and narrowed access in the run that sees it. "
        f"The last {edition.retention.releases} releases can be rolled back to. Failures are alerted to: {alerts}."
    )


def _cron(schedule: Schedule | None) -> str:
    return f"`{'`, `'.join(schedule.cron)}` ({schedule.timezone})" if schedule and schedule.cron else "none"


def _refresh(source: SourceConfig, schedule: Schedule | None) -> list[str]:
    own = source.automation
    every = own.watch if isinstance(own.watch, timedelta) else source.settings.watch_every
    whole = f"every {describe(source.reconcile_every)}" if source.settings.has_change_feed else "every run"
    return [
        source.name,
        _cron(schedule),
        f"every {describe(every)}" if own.watch else "no",
        "yes" if own.webhook else "no",
        whole,
    ]


def gates(facts: Facts) -> Iterator[Block]:
    edition, ledger = facts.edition, facts.context.ledger
    receipts = [logged.receipt for logged in standing(ledger, edition)]
    rows = []
    for stage, rules in GATES.items():
        for gate, rule in rules.items():
            results = [
                f"{r.source}: {v.outcome}" if r.source else v.outcome
                for r in receipts
                for v in r.verdicts
                if v.gate == gate
            ]
            rows.append(
                [
                    stage,
                    f"`{gate}`",
                    rule,
                    "yes" if gate in APPROVABLE else "no",
                    "; ".join(results) or "not run yet",
                ]
            )
    yield table(("Stage", "Gate", "Requires", "Can be approved", "Latest result"), rows)
    limits = edition.gates
    yield paragraph(
        f"A release may remove {limits.max_removed:.0%} of a source's documents, needs "
        f"{limits.min_usable:.0%} of those "
        f"expected, and must answer {limits.min_answered:.0%} of the test questions in its top five results."
    )
    yield subheading("Sign-off")
    live, approval = ledger.releases.live(), ledger.receipts.last(f"{edition.knowledge_base}_approve")
    state = (
        f"Release {live.number} has been live since {live.promoted_at:%Y-%m-%d}."
        if live
        else "Nothing is live yet."
    )
    signed = (
        f"The last approval was by {approval.signature}." if approval else "No approval has been recorded."
    )
    yield paragraph(f"{_REVIEWS[edition.review]} {state} {signed}")
    yield table(
        ("Role", "Name", "Date"), ([role, "", ""] for role in ("Content owner", "Security", "Platform"))
    )
