"""Where a webhook may go. The guard's tests replace the resolver and the socket, so nothing is ever dialled."""

import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from ipaddress import ip_network

import pytest
import trustme

from models.events import EventKind
from services import webhooks
from services.errors import Invalid
from services.webhooks import dialling

LOOPBACK = [ip_network("127.0.0.1")]
PUBLIC = "93.184.215.14"
NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.100.100.200"),
    *("192.0.0.192", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00:ec2::254", "fec0::1", "ff02::1"),
    *("::ffff:10.1.2.3", "::10.1.2.3", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1", "2001::1"),
]


@pytest.fixture
def dialled(monkeypatch):
    """Call it with what each look-up finds. It returns the addresses that a socket was given."""

    def attempt(url, *look_ups, allowed=()):
        answers, given = list(look_ups), []

        def resolve(host, port, **_):
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port)) for each in answers.pop(0)]

        def connect(_, address):
            given.append(address[0])
            raise ConnectionRefusedError

        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        monkeypatch.setattr(socket.socket, "connect", connect)
        return dialling.post(url, b"{}", {}, [ip_network(each) for each in allowed]).problem, given

    return attempt


def test_a_name_that_leads_to_no_public_address_is_never_dialled(dialled):
    for address in NOT_PUBLIC:
        assert dialled("https://hooks.example/", [address]) == ("not_allowed", []), address


def test_only_the_checked_addresses_of_the_first_look_up_are_dialled(dialled):
    found = ["10.1.2.3", PUBLIC, "2606:2800:21f::1"]
    assert dialled("https://hooks.example/", found, ["169.254.169.254"]) == ("unreachable", found[1:])


def test_the_operators_networks_are_allowed_and_plain_http_goes_nowhere_else(dialled):
    found = [PUBLIC, "10.2.0.1", "10.1.2.3"]
    assert dialled("http://hooks.example/", found, allowed=["10.1.0.0/16"]) == ("unreachable", ["10.1.2.3"])


def test_an_address_that_is_plainly_wrong_is_refused_when_it_is_typed(acme):
    for url in (
        *("https://localhost/", "https://0x7f.1/", "https://2130706433/", "https://[::1]/", "https://10.0.0.1/"),
        *(
            "http://hooks.example/",
            "ftp://hooks.example/",
            "https://hooks.example:0/",
            "two words",
            "https://a:b@hooks.example/",
        ),
        "https://hooks.example/" + "ö" * 400,
    ):
        with pytest.raises(Invalid) as refusal:
            acme.call(webhooks.create_webhook, name="CRM", url=url, kinds=[EventKind.SIGNUP])
        assert list(refusal.value.fields) == ["url"], url


@contextmanager
def listening(talk):
    def serve():
        with suppress(OSError), server.accept()[0] as line:
            talk(line)

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield server.getsockname()[1]
        thread.join()


@pytest.mark.parametrize(("name", "answer"), [("localhost", (200, None)), ("other.example", (None, "insecure"))])
def test_the_certificate_must_be_for_the_name_in_the_url(monkeypatch, name, answer):
    authority, ours, theirs = trustme.CA(), ssl.create_default_context(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.configure_trust(ours)
    authority.issue_cert(name).configure_cert(theirs)
    monkeypatch.setattr(dialling, "tls_context", lambda: ours)

    def talk(line):
        with theirs.wrap_socket(line, server_side=True) as secured:
            while secured.recv(4096)[-2:] not in (b"{}", b""):
                pass
            secured.sendall(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n")

    with listening(talk) as port:
        assert dialling.post(f"https://localhost:{port}/", b"{}", {}, LOOPBACK)[:2] == answer


def test_a_receiver_that_drips_its_answer_is_cut_off(monkeypatch):
    monkeypatch.setattr(dialling, "ANSWER_SECONDS", 0.2)

    def drip(line):
        while not threading.Event().wait(0.02):
            line.sendall(b"H")

    with listening(drip) as port:
        assert dialling.post(f"http://127.0.0.1:{port}/", b"{}", {}, LOOPBACK).problem == "no_answer"
