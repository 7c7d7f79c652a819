from uuid import uuid4

import pytest

from services.storage.s3 import S3Storage
from tests.support.clientele import AtTheOffice, Clientele
from tests.support.s3_faults import FaultyWire
from tests.support.stand_ins import serving_app


@pytest.fixture(scope="session")
def wired_store(s3_server):
    wire = FaultyWire(s3_server["endpoint_url"])
    with serving_app(wire) as port:
        yield wire, S3Storage("unnamed", **s3_server | {"endpoint_url": f"http://127.0.0.1:{port}"})


@pytest.fixture
def wire(world, wired_store, monkeypatch):
    """Puts the test's installation on a new bucket of the real S3 server, behind a wire that can be spoiled."""
    wire, store = wired_store
    wire.reset()
    store.bucket = f"bucket-{uuid4()}"
    store.client.create_bucket(Bucket=store.bucket)
    monkeypatch.setitem(vars(world.foyer), "files", store)
    return wire


@pytest.fixture(params=["folder", "s3"])
def either_store(request, world):
    if request.param == "s3":
        request.getfixturevalue("wire")
    return world.foyer.files


@pytest.fixture
def alpha(acme):
    return Clientele(acme)


@pytest.fixture
def bravo(acme):
    return Clientele(acme, "Bravo Inc", "Bravo shop")


@pytest.fixture
def ann(alpha):
    return alpha.client("ann@example.com")


@pytest.fixture
def desk(owner):
    return AtTheOffice(owner)
