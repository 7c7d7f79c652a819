"""Two corrections to Werkzeug's reading of multipart bodies. It has no hook, so `install` swaps the class."""

import re

from werkzeug import formparser
from werkzeug.datastructures import Headers
from werkzeug.sansio.multipart import SEARCH_EXTRA_LENGTH, MultipartDecoder

_QUOTED = re.compile(rb'"[^"]*"')
_FOLD = re.compile(rb"[\r\n]+(?=[ \t])")


class ExactDecoder(MultipartDecoder):
    def _last_partial_boundary_index(self, data: bytes | bytearray) -> int:
        """Werkzeug 3.1 adds a byte to the file when a read ends between the last boundary's closing dashes."""
        return max(0, len(data) - len(self.boundary) - SEARCH_EXTRA_LENGTH)

    def _parse_headers(self, data: bytes | bytearray) -> Headers:
        """A line break in a file's name would be unfolded to a space. This spells it as a browser does."""
        return super()._parse_headers(_QUOTED.sub(lambda quoted: _FOLD.sub(b"%0A", quoted[0]), bytes(data)))


def install() -> None:
    vars(formparser)["MultipartDecoder"] = ExactDecoder
