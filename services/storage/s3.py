"""Files in S3, or in a compatible store that honours conditional writes and checksums."""

import base64
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, BinaryIO

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from services.storage import CHUNK_BYTES, ChecksumMismatch, KeyMissing, KeyTaken, StorageError, checked_key

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

_ERRORS: dict[str, type[StorageError]] = {
    "PreconditionFailed": KeyTaken,
    "NoSuchKey": KeyMissing,
    "404": KeyMissing,  # the answer to a HEAD has no body to name a code in
    "BadDigest": ChecksumMismatch,
    "XAmzContentSHA256Mismatch": ChecksumMismatch,
    "XAmzContentChecksumMismatch": ChecksumMismatch,
}


@contextmanager
def _as_storage_error() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code", "")
        raise _ERRORS.get(code, StorageError)(code) from error
    except BotoCoreError as error:
        raise StorageError(type(error).__name__) from error


class S3Storage:
    def __init__(
        self,
        bucket: str,
        *,
        endpoint_url: str | None = None,
        region: str | None = None,
        access_key: str | None = None,
        secret_key: str | None = None,
    ) -> None:
        self.bucket = bucket
        self.client: S3Client = boto3.Session(access_key, secret_key, region_name=region).client(
            "s3",
            endpoint_url=endpoint_url,
            config=Config(
                connect_timeout=5,
                read_timeout=30,
                # A silent retry of a conditional write would report our own first attempt as KeyTaken.
                retries={"total_max_attempts": 1},
                # Some stores reject the CRC32 that boto3 would add unasked.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
                s3={"addressing_style": "path" if endpoint_url else "auto"},
            ),
        )

    def put(self, key: str, content: BinaryIO, *, sha256: bytes) -> None:
        with _as_storage_error():
            self.client.put_object(
                Bucket=self.bucket,
                Key=checked_key(key),
                Body=content,
                IfNoneMatch="*",
                ChecksumSHA256=base64.b64encode(sha256).decode(),
            )

    def read(self, key: str) -> Generator[bytes, None, None]:
        with _as_storage_error():
            body = self.client.get_object(Bucket=self.bucket, Key=checked_key(key))["Body"]
            with closing(body):
                yield from body.iter_chunks(CHUNK_BYTES)

    def size(self, key: str) -> int | None:
        try:
            with _as_storage_error():
                return self.client.head_object(Bucket=self.bucket, Key=checked_key(key))["ContentLength"]
        except KeyMissing:
            return None

    def delete(self, key: str) -> None:
        # In a versioned bucket a plain delete only hides the bytes behind a marker.
        with _as_storage_error():
            pages = self.client.get_paginator("list_object_versions")
            for page in pages.paginate(Bucket=self.bucket, Prefix=checked_key(key)):
                copies = [(copy["Key"], copy["VersionId"]) for copy in page.get("Versions", [])]
                markers = [(marker["Key"], marker["VersionId"]) for marker in page.get("DeleteMarkers", [])]
                for found, version in copies + markers:
                    if found == key:
                        self.client.delete_object(Bucket=self.bucket, Key=key, VersionId=version)
