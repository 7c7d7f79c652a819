"""The session cookie, whose it is, and the CSRF token that is bound to it."""

from urllib.parse import urlsplit

from flask import g, request
from werkzeug import Response

from config.web.context import foyer, web_side
from services import accounts
from services.accounts.sessions import LIFETIMES
from services.errors import SignedOut
from services.transaction import run


def _name() -> str:
    return f"foyer_{web_side().side}"


def find_viewer() -> accounts.Viewer | None:
    if "viewer" not in g:
        token = request.cookies.get(_name())
        g.viewer = run(foyer(), None, accounts.viewer_of, token, web_side().side) if token else None
    found: accounts.Viewer | None = g.viewer
    return found


def viewer() -> accounts.Viewer:
    if found := find_viewer():
        return found
    raise SignedOut


def with_session(response: Response, token: str | None) -> Response:
    """Set the session cookie, or with None remove it."""
    url = urlsplit(web_side().url)
    response.set_cookie(
        _name(),
        token or "",
        max_age=LIFETIMES[web_side().side] if token else 0,
        path=url.path or "/",
        secure=url.scheme == "https",
        httponly=True,
        samesite="Lax",
    )
    return response


def csrf_token() -> str:
    return foyer().keys.mac("csrf", viewer().session_id).hex()
