"""The text in a file or in bytes, or the reason why there is none to send."""

from __future__ import annotations

import io
import re

from ..._core.errors import BadInput

_CREDENTIAL = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY|sk-ant-[\w-]{20}")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19]")
_CONVERSIONS = {
    r"\.(xls[xmb]?|ods|numbers)": "Save it as CSV, or give its text: pd.read_excel(path).to_csv().",
    r"\.(doc[xm]?|ppt[xm]?|od[tp]|pages|epub|msg)": "Save it as a PDF or as plain text.",
    r"\.(parquet|feather|arrow|pkl|pickle|npy|sqlite|db)": "Load it, and give its rows or its text.",
    r"\.(zip|gz|bz2|xz|tar|7z)": "Unpack it, and give the files inside.",
    r"\.(mp[34]|m4a|wav|flac|ogg|mov|avi|mkv|webm)": "Give a transcript, or frames as images.",
    r"\.(txt|md|csv|tsv|log|json|html?|xml|eml)": "Save it as UTF-8, or read it with the encoding that it has.",
    r".*": "Convert it to one of those, or leave it out.",
}


class Unsendable(BadInput):
    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause[0].upper()}{cause[1:]}. {fix}")
        self.cause = cause


def text_or_none(data: bytes | bytearray) -> str | None:
    """As an editor shows it, with no BOM and one kind of line end. None for what is not UTF-8 text."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        return None
    return None if _CONTROL_CHARACTER.search(text) else text


def text_in(subject: str, data: bytes, suffix: str = "") -> str:
    """`subject` opens an error's sentence."""
    if (text := text_or_none(data)) is None:
        raise not_sendable(subject, suffix)
    if not text.strip():
        raise Unsendable(f"{subject} is empty", "Mend it, or leave it out.")
    if _CREDENTIAL.search(text):
        raise Unsendable(f"{subject} holds a private key or an API key", "To send it, take the key out.")
    return text


def not_sendable(subject: str, suffix: str) -> Unsendable:
    fix = next(fix for pattern, fix in _CONVERSIONS.items() if re.fullmatch(pattern, suffix.lower()))
    return Unsendable(f"{subject} is not an image, a PDF or UTF-8 text", fix)
