"""The checksum of a record. It is of the parsed JSON, so layout, line ends and the order of keys do not count, and
neither do fields that a reader knows of but the writer did not.
"""

from __future__ import annotations

import hashlib
import json

from .._core.transcript import Json

FORMATS = (1, 2)


class UnknownFormat(ValueError):
    pass


def sealed(fields: Json) -> Json:
    as_read = json.loads(json.dumps(fields))
    return {**fields, "checksum": _checksum(as_read)}


def verified(data: bytes) -> Json:
    """The fields of a record. Raises `ValueError` unless they are as they were written."""
    fields = json.loads(data)
    if not isinstance(fields, dict) or "format" not in fields:
        raise ValueError("it is no record")
    if fields["format"] not in FORMATS:
        raise UnknownFormat
    unsealed = fields["format"] == 1 and "checksum" not in fields
    if not unsealed and fields.get("checksum") != _checksum(fields):
        raise ValueError("the checksum differs")
    return fields


def _checksum(fields: Json) -> str:
    content = {name: value for name, value in fields.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]
