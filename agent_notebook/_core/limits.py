"""The sizes past which input is refused and output is cut. docs/reference/limits.md lists them."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

PROMPT_CHARS = 2_000_000
SCHEMA_BYTES = 100_000  # the schema is one command-line argument, and Linux allows 128 KiB
SYSTEM_PROMPT_BYTES = 100_000  # likewise
INPUTS = 50
INPUT_FILES = 20  # in a list
REPEATS = 100
ROUNDS = 100
INPUT_CHARS = 8_000
CATALOGUE_CHARS = 8_000
WHOLE_CHARS = 200_000
IMAGE_BYTES = 20_000_000
PDF_BYTES = 20_000_000  # in base64 that is 27 MB, and the service takes 32 MB in a request
LISTING_CHARS = 8_000
HASHED_BYTES = 2 * 2**30
RESULT_CHARS = 30_000  # past about 45,000 the CLI swaps a result for a file path
RESULT_IMAGES = 8
SHOWN_OUTPUTS = 20
SHOWN_HTML_CHARS = 200_000
DISPLAY_CHARS = 20_000_000  # of JSON, for all that one call hands to the front end's renderers
TABLE_ROWS, TABLE_COLUMNS = 1_000, 30
TABLE_CHARS = 1_000_000  # of HTML, which the notebook's file has to hold
THUMBNAILS = 60  # in one table
REQUEST_CHARS, REQUEST_TEXT_CHARS, REQUEST_IMAGES = 40_000, 10_000, 4  # of a row's request, on the page
UNDO_BYTES = 10**9
MESSAGE_BYTES = 256 * 2**20


def cut(text: str, limit: int) -> str:
    """`text` within about `limit` characters: its start and end, with a label for what is left out."""
    if len(text) <= limit:
        return text
    head, tail = limit * 3 // 4, limit // 4
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters cut …]\n{text[-tail:]}"


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def first_few(items: Sequence[Any], most: int, name: Callable[[Any], str] = str) -> str:
    return ", ".join(map(name, items[:most])) + (", …" if len(items) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def file_size(size: int) -> str:
    if size < 1000:
        return plural(size, "byte")
    amount, unit = (size / 1000, "kB") if size < 999_950 else (size / 10**6, "MB")
    return f"{amount:,.1f}".removesuffix(".0") + f" {unit}"


def exact_dollars(amount: float) -> str:
    """An amount that the user chose, so it is never rounded: $1.00, $0.002."""
    return f"${amount:,.2f}" if round(amount, 2) == amount else f"${Decimal(str(amount)):,f}"
