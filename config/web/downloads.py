"""Handing over a stored file, never as something that a browser would run."""

import io

from flask import Response, send_file


def attachment(name: str, content: bytes) -> Response:
    response = send_file(
        io.BytesIO(content),
        "application/octet-stream",
        as_attachment=True,
        download_name=name,
        conditional=False,
    )
    response.headers["Cache-Control"] = "private, no-store"
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    return response
