"""A workspace's public face: its logo, and readable text on its colour."""

from flask import Response

from config.web.access import anyone
from config.web.context import foyer
from services import lookups
from services.errors import NotFound
from services.transaction import Transaction, run

# Where white and black text have the same contrast, which is then above WCAG's 4.5.
_MIDDLE_LUMINANCE = 0.179


def text_colour_on(colour: str) -> str:
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > _MIDDLE_LUMINANCE else "#fff"


@anyone
def logo(slug: str, checksum: str) -> Response:
    def read(tx: Transaction) -> bytes | None:
        if not tx.workspace.active or tx.workspace.logo_checksum != checksum:
            raise NotFound
        return tx.workspace.logo

    png = run(foyer(), lookups.workspace_by_slug(foyer(), slug), read)
    return Response(png, mimetype="image/png", headers={"Cache-Control": "public, max-age=31536000, immutable"})
