"""One suite for both adapters."""

import hashlib
import io
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from uuid import uuid4

import pytest

from services.storage import CHUNK_BYTES, ChecksumMismatch, KeyMissing, KeyTaken, StorageError
from services.storage.folder import FolderStorage
from services.storage.s3 import S3Storage
from tests.support.processes import free_port


def new_bucket(s3_server):
    store = S3Storage(f"bucket-{uuid4()}", **s3_server)
    store.client.create_bucket(Bucket=store.bucket)
    return store


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return FolderStorage(tmp_path / "files")
    return new_bucket(request.getfixturevalue("s3_server"))


def put(store, key, content):
    store.put(key, io.BytesIO(content), sha256=hashlib.sha256(content).digest())


@pytest.mark.parametrize("size", [0, 1, 3 * CHUNK_BYTES + 7])
def test_bytes_come_back_as_they_went_in_and_in_pieces(store, size):
    content = random.Random(size).randbytes(size)
    put(store, "a/b/c", content)
    pieces = list(store.read("a/b/c"))
    assert b"".join(pieces) == content
    assert all(len(piece) <= CHUNK_BYTES for piece in pieces)
    assert store.size("a/b/c") == size


def test_stored_bytes_are_never_replaced(store):
    put(store, "key", b"first")
    with pytest.raises(KeyTaken):
        put(store, "key", b"second")
    assert b"".join(store.read("key")) == b"first"


def test_of_two_writers_of_one_key_one_wins(store):
    start = Barrier(2)

    def write(content):
        start.wait()
        put(store, "key", content)
        return content

    with ThreadPoolExecutor() as pool:
        writes = [pool.submit(write, content) for content in (b"one", b"two")]
    assert [write.result() for write in writes if not write.exception()] == [b"".join(store.read("key"))]


def test_bytes_that_do_not_match_their_checksum_are_not_stored(store):
    with pytest.raises(ChecksumMismatch):
        store.put("key", io.BytesIO(b"damaged"), sha256=hashlib.sha256(b"whole").digest())
    assert store.size("key") is None


def test_deleting_removes_only_that_key_and_can_be_repeated(store):
    put(store, "a/key", b"one")
    put(store, "a/key-2", b"two")
    store.delete("a/key")
    store.delete("a/key")
    assert (store.size("a/key"), store.size("a/key-2")) == (None, 3)
    with pytest.raises(KeyMissing):
        list(store.read("a/key"))


@pytest.mark.parametrize("key", ["../secret", "/etc/passwd", "a//b", "A", "", "a/"])
def test_a_key_cannot_leave_the_store(store, key):
    with pytest.raises(ValueError, match="storage key"):
        put(store, key, b"x")


def test_deleting_from_a_versioned_bucket_leaves_no_copy(s3_server):
    store = new_bucket(s3_server)
    store.client.put_bucket_versioning(Bucket=store.bucket, VersioningConfiguration={"Status": "Enabled"})
    put(store, "key", b"private")
    store.delete("key")
    assert not {"Versions", "DeleteMarkers"} & store.client.list_object_versions(Bucket=store.bucket).keys()


def test_a_store_that_fails_is_never_taken_for_an_empty_one(s3_server, tmp_path):
    bucket = new_bucket(s3_server).bucket
    (tmp_path / "a-file").touch()
    for broken in (
        S3Storage(bucket, **s3_server | {"secret_key": "wrong"}),
        S3Storage(bucket, **s3_server | {"endpoint_url": f"http://127.0.0.1:{free_port()}"}),
        FolderStorage(tmp_path / "a-file"),
    ):
        for attempt in (lambda s: put(s, "key", b"x"), lambda s: s.size("key"), lambda s: list(s.read("key"))):
            with pytest.raises(StorageError) as failure:
                attempt(broken)
            assert failure.type is StorageError


def test_a_private_file_goes_through_s3_when_the_settings_name_a_bucket(configured, s3_server):
    bucket = new_bucket(s3_server)
    world = configured(s3_bucket=bucket.bucket, **{f"s3_{name}": value for name, value in s3_server.items()})
    beta = world.workspace("acme").program()
    asset = beta.add_asset(content=b"in the bucket")
    beta.granted("ann@example.com")
    assert world.client("ann@example.com").get(f"/early-access/beta/assets/{asset.id}").data == b"in the bucket"
    assert bucket.size(f"{beta.business.id}/assets/{asset.id}") == 13
