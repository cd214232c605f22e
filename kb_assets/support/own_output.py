"""Recognizes what kb-assets itself has written, so that no source takes it in again, wherever it lies.

A report can quote restricted documents, and a published site would feed on itself.
"""

import re

OWN_OUTPUT = "written by kb-assets"

_EDGE = 2000
_REPORT = re.compile(
    rb'<meta name="generator" content="kb-assets">'
    rb"|style-src 'unsafe-inline'\">\s*<title>[\w./-]+: report</title>"  # A report of version 0.1.0.
)
_PAGE = re.compile(rb"---\s+# Written by kb-assets for ")
_SPECIFICATION = re.compile(rb"\n<!-- kb spec \w{16,} -->\s*\Z")
_PUBLISHED_PAGE = re.compile(r"/atoms/(?:[a-z0-9-]+-)?[0-9a-f]{8}(?:/|/index\.html|\.html|\.md)?\Z")


def is_own_content(data: bytes) -> bool:
    """Whether this is a report, a specification or the source of a published page, under any name."""
    opening = data[:_EDGE].lstrip()
    if opening.startswith(b"<!doctype html>") and _REPORT.search(opening):
        return True
    return bool(_PAGE.match(opening) or _SPECIFICATION.search(data[-_EDGE:]))


def is_own_address(url: str) -> bool:
    """Whether this is where a Hugo site has one of our pages, built or not."""
    return _PUBLISHED_PAGE.search(url) is not None
