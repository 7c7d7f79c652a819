"""Where a request is, and where it came from. Neither is taken from a header that anyone can set."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import request
from werkzeug.routing import BaseConverter
from werkzeug.utils import redirect

from config.web.context import web_side


class SlugConverter(BaseConverter):
    regex = "[a-z0-9-]{3,60}"


class Mount:
    """Gives every request the configured scheme, host and path prefix, whether or not a proxy strips it."""

    def __init__(self, app: WSGIApplication, url: str) -> None:
        self.app = app
        self.url = urlsplit(url)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path, prefix = environ.get("PATH_INFO", ""), self.url.path
        if prefix and (path == prefix or path.startswith(f"{prefix}/")):
            path = path.removeprefix(prefix) or "/"
        if self._is_other_spelling(environ) and re.fullmatch(r"[\w/-]*", path, re.ASCII):
            return redirect(self.url.geturl() + path)(environ, start_response)
        environ.update(PATH_INFO=path, SCRIPT_NAME=prefix, HTTP_HOST=self.url.netloc)
        environ["wsgi.url_scheme"] = self.url.scheme
        return self.app(environ, start_response)

    def _is_other_spelling(self, environ: WSGIEnvironment) -> bool:
        """A browser at localhost would have every form refused by an app that lives at 127.0.0.1."""
        return (
            self.url.hostname == "127.0.0.1"
            and environ.get("HTTP_HOST") == f"localhost:{self.url.port}"
            and environ.get("HTTP_SEC_FETCH_MODE") == "navigate"
            and environ["REQUEST_METHOD"] == "GET"
        )


def client_network() -> str:
    """The nearest address that is not one of our proxies. An IPv6 client has a whole /64 to itself."""
    trusted = web_side().installation.settings.trusted_proxies
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.remote_addr or ""]
    client = ""
    for hop in reversed(hops):
        try:
            address = ipaddress.ip_address(hop.strip())
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address
        client = str(address) if address.version == 4 else address.packed[:8].hex()
        if not any(address in network for network in trusted):
            break
    return client


def local_path(wanted: str | None, default: str = "/") -> str:
    """A path within this app that is safe to redirect to. It does not include the prefix."""
    return wanted if wanted and re.fullmatch(r"/(?!/)[!-\[\]-~]{0,499}", wanted) else default


def current_path() -> str:
    query = request.query_string.decode("latin-1")
    return local_path(f"{request.path}?{query}" if query else request.path, local_path(request.path))
