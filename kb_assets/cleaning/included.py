"""The text of a page with its includes filled in, from the files that were captured with it."""

from kb_assets.cleaning.base import Job
from kb_assets.model.includes import Bundle, bundle_in
from kb_assets.model.items import Capture
from kb_assets.support.includes import expand
from kb_assets.support.includes.expansion import Expansion, UnavailableError
from kb_assets.support.includes.variables import SiteVariables


def text_with_includes(job: Job) -> str:
    """Return the page's text. What it includes and its capture lacks is named in the account."""
    return text_and_variables(job)[0]


def text_and_variables(job: Job) -> tuple[str, SiteVariables | None]:
    """Return the same text, and the variables of the page's site, if its settings were captured."""
    bundle = bundle_in(job.capture) or Bundle(job.capture.data, job.name)

    def text_of(data: bytes) -> str:
        return job.decode(Capture(data, job.capture.media_type))

    def read(name: str) -> str | None:
        if name in bundle.refused:
            raise UnavailableError(bundle.refused[name])
        return text_of(bundle.files[name].data) if name in bundle.files else None

    expansion = Expansion(bundle.name, bundle.root, read)
    text, variables = expand(text_of(bundle.page), job.capture.media_type, expansion)
    for name in expansion.unread:
        job.account.add_unread("include", name)
    if expansion.excluded_lines:
        job.account.drop("condition not met", "\n".join(expansion.excluded_lines))
    return text, variables
