"""The account of what one run spends on paid services, across its editions, sources and processes.

A run here is what a person or a clock set off: one `kb refresh`, or one tick of a schedule or sensor. Each
service is held to its own `max_cost`. Knowledge bases have limits of their own, and so accounts of their own.
"""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from kb_assets.ledger.notes import Notes
from kb_assets.model.errors import KbError, OverBudget
from kb_assets.stages.context import Context

Service = Literal["embedder", "ocr", "summarizer"]

_KEPT_FOR = timedelta(days=30)


class Account(Struct, frozen=True):
    changed_at: datetime
    dollars: dict[str, float]
    """By what they were for."""


def charge(context: Context, service: Service, dollars: float, limit: float, purpose: str = "") -> None:
    """Add to what the run has spent on a service, or raise `OverBudget`. A negative amount is given back.

    Charges for the same `purpose` count once, as the largest, since a second try needs only a part of the first.
    """

    def charged(account: Account | None, _: float) -> Account:
        before = account.dollars if account else {}
        earlier = before.get(purpose, 0)
        others = sum(before.values()) - (earlier if purpose else 0)
        if dollars > 0 and round(others + dollars, 9) > limit:
            raise OverBudget(others)
        return Account(
            datetime.now(UTC), before | {purpose: max(earlier, dollars) if purpose else earlier + dollars}
        )

    if dollars:
        _accounts(context).change(charged, f"{context.budget} {service}")


def reserve_embedding(context: Context, source: str, tokens: int, purpose: str = "chunks") -> None:
    """Charge for these tokens before any is sent."""
    settings = context.edition.embedder
    cost = settings.cost(tokens)
    try:
        charge(context, "embedder", cost, settings.budget, f"{context.edition.name} {source} {purpose}")
    except OverBudget as over:
        beside = (
            f", after {money(over.spent)} for other sources or editions in this run," if over.spent else ""
        )
        raise KbError(
            f"Embedding {tokens:,} tokens of `{source}` would cost about {money(cost)}, which{beside} is over "
            f"`embedder.max_cost` ({money(settings.budget)}). None was sent. `kb plan` prices the whole "
            "refresh: raise the limit, or narrow the source."
        ) from None


def forget_old_accounts(context: Context) -> None:
    accounts, before = _accounts(context), datetime.now(UTC) - _KEPT_FOR
    accounts.update({key: None for key, account in accounts.all().items() if account.changed_at < before})


def money(dollars: float) -> str:
    return f"${dollars:,.2f}" if dollars >= 0.1 or not dollars else f"${dollars:.8f}".rstrip("0")


def _accounts(context: Context) -> Notes[Account]:
    return context.ledger.base_notes("spending", Account)
