"""OCR by the tesseract program."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from kb_assets.cleaning.ocr.base import LocalOcrSettings
from kb_assets.cleaning.ocr.scans import Reading
from kb_assets.model.items import Capture
from kb_assets.model.settings import Many
from kb_assets.support.workers import Workers

_VERSION = 2
"""Raise it when readings change, and stored pages are read again."""


class TesseractSettings(LocalOcrSettings):
    type: str = "tesseract"
    languages: Annotated[Many[Annotated[str, Field(pattern=r"^\w[\w/+]*$")]], Field(min_length=1)] = ("eng",)
    """Tesseract's own names for them, such as `deu` and `chi_sim`."""

    @property
    def identity(self) -> str:
        return f"tesseract:{_VERSION}:{'+'.join(self.languages)}"

    def obstacle(self) -> str | None:
        if shutil.which("tesseract"):
            return None
        return (
            "tesseract is not installed; install it (`apt install tesseract-ocr`, `brew install tesseract`)"
        )

    def read(self, capture: Capture, pages: Sequence[int], workers: Workers) -> Mapping[int, Reading]:
        from kb_assets.cleaning.ocr.recognition import recognize

        return {page: workers.call(recognize, capture, page, "+".join(self.languages)) for page in pages}
