"""Why a request is not answered. The messages are for the caller, so they hold nothing of this machine."""

from kb_assets.model.errors import KbError


class Refusal(KbError):
    status: int


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class InsufficientScope(Forbidden):
    """The token is valid, but was not issued for reading here."""


class NotFound(Refusal):
    status = 404


class Invalid(Refusal):
    status = 422


class TooManyCalls(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503
