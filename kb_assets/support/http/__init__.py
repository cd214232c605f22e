"""The one HTTP client: bounded in time and size, patient with a busy server, and careful with credentials."""

from kb_assets.support.http.client import MAX_REDIRECTS, USER_AGENT, Client
from kb_assets.support.http.deadline import Deadline
from kb_assets.support.http.guard import Guard
from kb_assets.support.http.pacing import RetryPolicy
from kb_assets.support.http.response import (
    HttpError,
    LongPauseError,
    Response,
    UnusableAnswerError,
    gunzip,
    http_date,
)

__all__ = [
    "MAX_REDIRECTS",
    "USER_AGENT",
    "Client",
    "Deadline",
    "Guard",
    "HttpError",
    "LongPauseError",
    "Response",
    "RetryPolicy",
    "UnusableAnswerError",
    "gunzip",
    "http_date",
]
