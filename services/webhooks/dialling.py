"""One POST to an address that an owner typed, kept away from the server's own network."""

import socket
import ssl
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit

from models.webhooks import DeliveryProblem

Networks = Sequence[IPv4Network | IPv6Network]

CONNECT_SECONDS, ADDRESSES_TRIED = 5, 3
ANSWER_SECONDS = 15.0
# The rest of IPv6 is unassigned or local, or leads to an IPv4 address that may be private. So does 6to4.
_IPV6_UNICAST, _SIX_TO_FOUR = ip_network("2000::/3"), ip_network("2002::/16")
# Older Pythons call most of this one global.
_IETF_PROTOCOLS = ip_network("192.0.0.0/24")


class Answer(NamedTuple):
    status: int | None = None
    problem: DeliveryProblem | None = None
    retry_after: str = ""


class _NotAllowed(Exception):
    pass


class _FinalResponse(HTTPResponse):
    def _read_status(self) -> tuple[str, int, str]:
        """Of the interim answers, http.client skips only 100."""
        version, status, reason = super()._read_status()  # type: ignore[misc]
        return version, 100 if status in (102, 103) else status, reason


def may_dial(text: str, allowed: Networks, *, encrypted: bool) -> bool:
    """The public internet over HTTPS, and the operator's own networks in either way."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    if any(address in network for network in allowed):
        return True
    if address.version == 6 and (address not in _IPV6_UNICAST or address in _SIX_TO_FOUR):
        return False
    return encrypted and address.is_global and not address.is_multicast and address not in _IETF_PROTOCOLS


def _dial(host: str, port: int, allowed: Networks, *, encrypted: bool) -> socket.socket:
    """The name is looked up once, and the socket is given the very address that was checked."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    permitted = [each for each in found if may_dial(str(each[4][0]), allowed, encrypted=encrypted)]
    if not permitted:
        raise _NotAllowed
    for family, kind, protocol, _, address in permitted[:ADDRESSES_TRIED]:
        with suppress(OSError), socket.socket(family, kind, protocol) as attempt:
            attempt.settimeout(CONNECT_SECONDS)
            attempt.connect(address)
            return attempt.dup()
    raise ConnectionError


@cache
def tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cut(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def post(url: str, body: bytes, headers: Mapping[str, str], allowed: Networks) -> Answer:
    """It uses no proxy, follows no redirect and reads no body."""
    parts = urlsplit(url)
    host, encrypted = parts.hostname or "", parts.scheme == "https"
    port = parts.port or (443 if encrypted else 80)
    try:
        line = _dial(host, port, allowed, encrypted=encrypted)
    except _NotAllowed:
        return Answer(problem=DeliveryProblem.NOT_ALLOWED)
    except (OSError, UnicodeError):
        return Answer(problem=DeliveryProblem.UNREACHABLE)
    # A socket's own timeout starts again with every byte, so a receiver could drip its answer for ever.
    line.settimeout(None)
    deadline = threading.Timer(ANSWER_SECONDS, _cut, [line])
    connection = HTTPSConnection(host, port, context=tls_context()) if encrypted else HTTPConnection(host, port)
    connection.response_class = _FinalResponse
    with line, closing(connection):
        deadline.start()
        try:
            connection.sock = tls_context().wrap_socket(line.dup(), server_hostname=host) if encrypted else line.dup()
            connection.request("POST", parts.path + (f"?{parts.query}" if parts.query else ""), body, dict(headers))
            with connection.getresponse() as response:
                problem = None if 200 <= response.status < 300 else DeliveryProblem.REFUSED
                return Answer(response.status, problem, response.headers.get("Retry-After", ""))
        except ssl.SSLCertVerificationError:
            return Answer(problem=DeliveryProblem.INSECURE)
        except (OSError, HTTPException):
            return Answer(problem=DeliveryProblem.NO_ANSWER)
        finally:
            deadline.cancel()
