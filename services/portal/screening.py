"""Whether a file may come in: its name, its size, and that name, declared type and first bytes agree.

This is a screen for type. It finds no malware.
"""

import codecs
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, NamedTuple

from models.portal import LONGEST_FILE_NAME
from models.workspaces import MIB, FileKind, Workspace
from services.errors import Invalid, TooLarge, Unsupported
from services.storage import CHUNK_BYTES

# Separators, controls, line breaks and the marks that reorder text. Joiners stay: Persian and emoji need them.
UNSAFE_IN_NAME = re.compile("[/\\\\\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
UNSAFE_NAME = "Rename this file: its name has a slash, a backslash or an invisible control character."

_ZIP, _LOCKED_OFFICE_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OFFICE = "application/vnd.openxmlformats-officedocument."
# What a browser declares where no installed program claims the extension.
_UNKNOWN = "application/octet-stream"


class Signature(NamedTuple):
    extensions: tuple[str, ...]
    declared: tuple[str, ...]
    starts: tuple[bytes, ...] = (b"",)


SIGNATURES = {
    FileKind.PDF: Signature(("pdf",), ("application/pdf",), (b"%PDF-",)),
    FileKind.PNG: Signature(("png",), ("image/png",), (b"\x89PNG\r\n\x1a\n",)),
    FileKind.TXT: Signature(("txt",), ("text/plain",)),
    FileKind.JPEG: Signature(("jpg", "jpeg", "jfif"), ("image/jpeg",), (b"\xff\xd8\xff",)),
    FileKind.DOCX: Signature(("docx",), (f"{_OFFICE}wordprocessingml.document", _UNKNOWN), (_ZIP, _LOCKED_OFFICE_FILE)),
    FileKind.XLSX: Signature(("xlsx",), (f"{_OFFICE}spreadsheetml.sheet", _UNKNOWN), (_ZIP, _LOCKED_OFFICE_FILE)),
    # Windows calls a CSV file a spreadsheet, and Android has a name of its own.
    FileKind.CSV: Signature(
        ("csv",), ("text/csv", "application/vnd.ms-excel", "text/comma-separated-values", "text/plain", _UNKNOWN)
    ),
    FileKind.ZIP: Signature(
        ("zip",), ("application/zip", "application/x-zip-compressed", _UNKNOWN), (_ZIP, b"PK\x05\x06")
    ),
}
ALWAYS_ALLOWED = (FileKind.PDF, FileKind.PNG, FileKind.TXT)


@dataclass(frozen=True)
class Limits:
    kinds: tuple[FileKind, ...]
    max_mib: int

    @property
    def max_bytes(self) -> int:
        return self.max_mib * MIB

    @property
    def extensions(self) -> list[str]:
        return [extension for kind in self.kinds for extension in SIGNATURES[kind].extensions]

    @property
    def kind_names(self) -> str:
        return ", ".join(kind.upper() for kind in self.kinds)

    def too_large(self) -> TooLarge:
        return TooLarge.field("file", f"This file is larger than the limit of {self.max_mib} MiB.")


@dataclass(frozen=True)
class ScreenedFile:
    name: str
    media_type: str
    size: int
    sha256: bytes


def limits_of(workspace: Workspace) -> Limits:
    return Limits(
        tuple(kind for kind in FileKind if kind in (*ALWAYS_ALLOWED, *workspace.extra_file_kinds)),
        workspace.max_file_mib,
    )


def _check_name(name: str) -> None:
    """It is kept exactly as it came, or refused. It is never tidied."""
    if UNSAFE_IN_NAME.search(name) or name in (".", ".."):
        raise Invalid.field("file", UNSAFE_NAME)
    if len(name) > LONGEST_FILE_NAME:
        raise Invalid.field("file", f"Shorten this file's name to at most {LONGEST_FILE_NAME} characters.")


def _kind_of(name: str, declared: str, first_bytes: bytes, limits: Limits) -> FileKind:
    _, dot, extension = name.lower().rpartition(".")
    kind = next((kind for kind in limits.kinds if dot and extension in SIGNATURES[kind].extensions), None)
    if kind is None:
        raise Unsupported.field("file", f"This kind of file is not accepted. Send one of these: {limits.kind_names}.")
    if declared not in SIGNATURES[kind].declared:
        raise Unsupported.field(
            "file", f"A .{extension} file must be sent with the type {SIGNATURES[kind].declared[0]}."
        )
    if not first_bytes.startswith(SIGNATURES[kind].starts):
        raise Unsupported.field("file", f"This is not a {kind.upper()} file, though its name ends in .{extension}.")
    return kind


def _pieces(content: IO[bytes]) -> Iterator[bytes]:
    content.seek(0)
    return iter(lambda: content.read(CHUNK_BYTES), b"")


def _check_text(content: IO[bytes]) -> None:
    try:
        if not any("\0" in text for text in codecs.iterdecode(_pieces(content), "utf-8")):
            return
    except UnicodeDecodeError:
        pass
    raise Unsupported.field("file", "This is not UTF-8 text. In Notepad, use Save as and choose the encoding UTF-8.")


def screen(content: IO[bytes], name: str, declared: str, limits: Limits) -> ScreenedFile:
    _check_name(name)
    size = content.seek(0, 2)
    if size == 0:
        raise Invalid.field("file", "This file is empty.")
    if size > limits.max_bytes:
        raise limits.too_large()
    first_bytes = next(_pieces(content))
    kind = _kind_of(name, declared, first_bytes, limits)
    if kind == FileKind.TXT:
        _check_text(content)
    # Spreadsheets save CSV in any encoding, and nothing here reads it. Only UTF-16 has a reason for a zero byte.
    if (
        kind == FileKind.CSV
        and b"\0" in first_bytes
        and first_bytes[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):
        raise Unsupported.field("file", "This is not a CSV file, though its name ends in .csv.")
    digest = hashlib.sha256()
    for piece in _pieces(content):
        digest.update(piece)
    content.seek(0)
    return ScreenedFile(name, declared, size, digest.digest())
