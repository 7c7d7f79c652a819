"""Turning an uploaded picture into a small PNG of our own making, which is safe to serve to anyone."""

import io
from dataclasses import dataclass

from PIL import Image, ImageOps

from services.errors import Invalid

MAX_LOGO_BYTES = 2 * 1024 * 1024
MAX_PIXELS = 25_000_000
SHOWN_SIZE = (480, 160)


@dataclass(frozen=True)
class Logo:
    png: bytes


def prepare_logo(upload: bytes) -> Logo:
    """Slow for a large picture, so it is done before the transaction."""
    too_large = Invalid.field("logo", "This picture is too large. Use one under 2 MiB and 25 megapixels.")
    if len(upload) > MAX_LOGO_BYTES:
        raise too_large
    try:
        with Image.open(io.BytesIO(upload), formats=["PNG", "JPEG", "WEBP", "GIF"]) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (Image.DecompressionBombError, Invalid):
        raise too_large from None
    except Exception:  # Pillow's decoders raise all kinds of error for a damaged file
        raise Invalid.field("logo", "This is not a PNG, JPEG, WebP or GIF picture, or it is damaged.") from None
    upright.thumbnail(SHOWN_SIZE)
    png = io.BytesIO()
    upright.save(png, "PNG")
    return Logo(png.getvalue())
