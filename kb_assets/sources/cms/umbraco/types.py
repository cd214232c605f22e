"""Which content types are pages. The API serves every published node, and does not say which have a template."""

from collections.abc import Collection

from kb_assets.sources.cms.technical import words_of

_SETTINGS = frozenset({"setting", "settings", "config", "configuration", "smtp", "secrets", "credentials"})
_NOT_PAGES = frozenset(
    """folder container repository data datasource global globals navigation menu header footer redirect redirects
    sitemap robots template templates submission""".split()  # noqa: SIM905
)


def holds_settings(content_type: str) -> bool:
    return not _SETTINGS.isdisjoint(words_of(content_type))


def is_page(content_type: str, page_types: Collection[str] | None) -> bool:
    """By `page_types`, or else by the type's alias: `siteSettings` and `dataFolder` are no pages."""
    if page_types is not None:
        return content_type.lower() in map(str.lower, page_types)
    return not holds_settings(content_type) and words_of(content_type)[-1] not in _NOT_PAGES
