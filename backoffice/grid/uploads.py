"""A form field for one file."""

from typing import Any

import wtforms
from werkzeug.datastructures import FileStorage


def upload_field(label: str, max_bytes: int, description: str, **attributes: str) -> Any:
    def chosen(form: wtforms.Form, field: wtforms.Field) -> None:
        if not (isinstance(field.data, FileStorage) and field.data.filename):
            raise wtforms.ValidationError("Choose a file.")

    # The script checks the size first: a browser shows no answer that comes before it has finished sending.
    render_kw = {"required": True, "data-max-bytes": max_bytes, **attributes}
    return wtforms.FileField(label, [chosen], description=description, render_kw=render_kw)
