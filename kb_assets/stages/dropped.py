"""`kb explain --dropped`: cleans a stored capture again, to show what that leaves out."""

from collections.abc import Sequence
from dataclasses import replace

from kb_assets.cleaning.ocr.base import PaidOcrSettings
from kb_assets.cleaning.ocr.scans import Reading, Scan
from kb_assets.cleaning.omissions import Omissions, omissions_of
from kb_assets.stages import tasks
from kb_assets.stages.context import Context
from kb_assets.stages.converting import with_ocr
from kb_assets.stages.corpus import template_of
from kb_assets.stages.explaining import Explanation
from kb_assets.stages.readings import StoredReadings


def stored_omissions(context: Context, found: Explanation) -> Omissions:
    """Return what today's settings drop from the item's capture. No OCR is paid for."""
    if found.capture is None or found.source is None or found.source not in context.edition.sources:
        return Omissions()
    settings, store = context.edition.sources[found.source].cleaning, context.ledger.chain(found.source)
    record = store.records().get(found.item_id or "")
    capture = context.ledger.captures.get(found.capture)
    job = tasks.job_for(capture, found.source_url, settings, template_of(store.chain))
    job = replace(job, title=record.item.metadata.title if record else None)
    readings = StoredReadings(context.ledger.results, settings.ocr, found.capture.sha256)
    read = _as_blank if isinstance(settings.ocr, PaidOcrSettings) else None
    return with_ocr(context.workers, omissions_of, job, readings, read)


def _as_blank(scan: Scan, pages: Sequence[int]) -> dict[str, Reading]:
    return {scan.key(page): () for page in pages}
