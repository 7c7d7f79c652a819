"""The headers that every answer carries."""

import secrets
from collections import defaultdict

from flask import Response, g

from config.web.context import foyer, origin_of, web_side

_NONE = "'none'"
_POLICY = {
    "default-src": "",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "frame-src": "",
    "form-action": "'self'",
    "base-uri": "",
    "frame-ancestors": "",
}


def allow(directive: str, *sources: str) -> None:
    """Widen this one answer's Content-Security-Policy."""
    g.setdefault("csp", defaultdict(list))[directive].extend(sources)


def csp_nonce() -> str:
    """For the one inline style, which holds the workspace's colour."""
    nonce = secrets.token_urlsafe(16)
    allow("style-src", f"'nonce-{nonce}'")
    return nonce


def _policy() -> str:
    # A form's redirects count too, and signing in or out passes from one app to the other.
    allow("form-action", origin_of(foyer().site_url), origin_of(foyer().office_url))
    sources = {directive: " ".join([usual, *g.csp[directive]]).strip() for directive, usual in _POLICY.items()}
    return "; ".join(f"{directive} {allowed or _NONE}" for directive, allowed in sources.items())


def secure(response: Response) -> Response:
    response.headers.setdefault("Cache-Control", "private, no-store")
    response.headers.setdefault("Content-Security-Policy", _policy())
    response.headers["X-Content-Type-Options"] = "nosniff"
    # Keeps sign-in links out of Referer. With no-referrer, browsers would also blank the Origin header.
    response.headers["Referrer-Policy"] = "strict-origin"
    if web_side().url.startswith("https://"):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response
