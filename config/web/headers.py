"""The headers that every answer carries."""

import secrets

from flask import Response, g

from config.web.context import foyer, origin_of, web_side


def csp_nonce() -> str:
    """For the one inline style, which holds the workspace's colour."""
    return str(g.setdefault("csp_nonce", secrets.token_urlsafe(16)))


def _policy() -> str:
    nonce = f" 'nonce-{g.csp_nonce}'" if "csp_nonce" in g else ""
    # A form's redirects count too, and signing in or out passes from one app to the other.
    forms = f"{origin_of(foyer().site_url)} {origin_of(foyer().office_url)}"
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self'{nonce}; img-src 'self'; connect-src 'self'; "
        f"form-action 'self' {forms}; base-uri 'none'; frame-ancestors 'none'"
    )


def secure(response: Response) -> Response:
    response.headers.setdefault("Cache-Control", "private, no-store")
    response.headers.setdefault("Content-Security-Policy", _policy())
    response.headers["X-Content-Type-Options"] = "nosniff"
    # Keeps sign-in links out of Referer. With no-referrer, browsers would also blank the Origin header.
    response.headers["Referrer-Policy"] = "strict-origin"
    if web_side().url.startswith("https://"):
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    return response
