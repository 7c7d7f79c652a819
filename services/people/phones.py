"""Phone numbers that only staff read."""

import re
import unicodedata
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import AfterValidator


def clean_phone(typed: str) -> str:
    """Kept as it was written. Nothing dials it, so it only has to look like a number."""
    plain = "".join(c for c in unicodedata.normalize("NFKC", typed) if unicodedata.category(c) != "Cf").strip()
    shape = re.fullmatch(r"\(?\+?[0-9 ()./\u2010-\u2015-]+(?: ?(?:x|ext\.?) ?[0-9]{1,6})?", plain, re.IGNORECASE)
    if not (shape and len(plain) <= 40 and 5 <= sum(map(str.isdigit, plain)) <= 21):
        raise ValueError("Enter a phone number, such as +49 30 123456.")
    return plain


Phone = Annotated[str, AfterValidator(clean_phone)]


def digits_of(phone: str) -> str:
    return re.sub("[^0-9]", "", phone)


def digits_in(column: Any) -> sa.Function[str]:
    return sa.func.regexp_replace(column, "[^0-9]", "", "g", type_=sa.Text)
