"""An attached input, described with some of its values, within a fixed size and without reading all of it."""

from __future__ import annotations

import base64
import inspect
import io
import json
import reprlib
import sys
from contextlib import suppress
from itertools import islice
from typing import Any

from .._errors import BadInput
from .._limits import IMAGE_BYTES, INPUT_CHARS, WHOLE_CHARS, cut, one_line, plural
from .._transcript import Image
from .outline import is_a, outline
from .whole import Whole

_WHOLE_ROWS, _HEAD_ROWS, _TAIL_ROWS, _SAMPLE_COLUMNS = 60, 10, 5, 40


class _ShortRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother, self.maxlong = 3, 300, 2000, 200
        self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = self.maxdeque = self.maxdict = 30

    def repr_dict(self, value: dict[Any, Any], level: int) -> str:
        # reprlib sorts every key first, which is slow for a large dict and hides its order.
        if level <= 0:
            return "{...}"
        pairs = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in islice(value.items(), 30)]
        if len(value) > len(pairs):
            pairs.append("...")
        return "{" + ", ".join(pairs) + "}"

    def repr_set(self, value: set[Any], level: int) -> str:
        return super().repr_set(set(islice(value, self.maxset + 1)), level)


def describe(name: str, value: Any) -> tuple[str, Image | None]:
    if isinstance(value, Whole):
        return _whole(name, value.value)
    shape = outline(value)
    heading = cut(f"{name}: {shape.text(200)}", INPUT_CHARS // 2)
    try:
        if image := image_of(value):
            if len(image.base64) * 3 // 4 > IMAGE_BYTES:
                raise BadInput(f"The image {name!r} is over {IMAGE_BYTES // 10**6} MB. Attach a smaller one.")
            return f"{heading}\n(attached as an image)", image
        values = "" if shape.lazy else _values(value)
    except BadInput:
        raise
    except Exception as error:
        values = f"(its values could not be read: {type(error).__name__})"
    return f"{heading}\n{cut(values, INPUT_CHARS - len(heading))}".rstrip(), None


def extent(name: str, value: Any, description: str) -> str:
    """How much of an input its description holds."""
    if isinstance(value, Whole):
        return f"all of {name}"
    if isinstance(value, str):
        return f"{'part' if ' characters cut …]' in description else 'all'} of {name}"
    if not _is_table(value) or "(its values could not be read" in description:
        return f"a description of {name}"
    if " characters cut …]" in description:
        return f"part of {name}"
    shown = f"{_HEAD_ROWS + _TAIL_ROWS} of" if len(value) > _WHOLE_ROWS else "all"
    narrowed = f" (first {_SAMPLE_COLUMNS} columns)" if " columns are shown …]" in description else ""
    return f"{shown} {plural(len(value), 'row')} of {name}{narrowed}"


def _whole(name: str, value: Any) -> tuple[str, Image | None]:
    too_long = BadInput(f"All of {name!r} is over {WHOLE_CHARS:,} characters. Attach a part of it, or leave out :all.")
    if _is_table(value):
        frame = _as_frame(value)
        if len(frame) * frame.shape[1] > WHOLE_CHARS:
            raise too_long
        text = "\n".join(_lines(frame, 0, len(frame), whole=True))
    elif image_of(value):
        return describe(name, value)
    elif isinstance(value, str) or inspect.isfunction(value) or inspect.isclass(value):
        text = _values(value)
    elif outline(value).lazy or repr(value) == object.__repr__(value) or inspect.isgenerator(value):
        raise BadInput(f"{name!r} cannot be sent whole. Attach its data as a frame or a list, or leave out :all.")
    else:
        text = repr(_in_full(value))
    if len(text) > WHOLE_CHARS:
        raise too_long
    return f"{name}: {outline(value).text(200)}\n{text}", None


def _in_full(value: Any) -> Any:
    """The same data, without the arrays and frames whose `repr` leaves some out."""
    if _is_table(value):
        return _whole("a table in it", value)[0]
    if is_a(value, "numpy", "ndarray"):
        if value.size > WHOLE_CHARS:
            raise BadInput(f"An array is over {WHOLE_CHARS:,} characters. Attach a part of it, or leave out :all.")
        return _in_full(value.tolist())
    if isinstance(value, dict):
        return {key: _in_full(item) for key, item in value.items()}
    return type(value)(map(_in_full, value)) if type(value) in (list, tuple) else value


def _is_table(value: Any) -> bool:
    return (
        is_a(value, "pandas", "DataFrame", "Series", "Index")
        or is_a(value, "polars", "DataFrame", "Series")
        or is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")
    )


def _as_frame(table: Any) -> Any:
    if is_a(table, "pandas", "Series", "Index") or is_a(table, "polars", "Series"):
        return table.to_frame()
    if is_a(table, "pyarrow", "Array", "ChunkedArray"):
        return sys.modules["pyarrow"].table({"value": table})
    return table


def image_of(value: Any) -> Image | None:
    if is_a(value, "matplotlib.axes", "Axes") or is_a(value, "seaborn.axisgrid", "Grid", "JointGrid"):
        value = value.figure
    mime, data = "image/png", None
    if is_a(value, "matplotlib.figure", "Figure"):
        value.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
        data = buffer.getvalue()
    elif type(value) is bytes and value.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        mime, data = "image/png" if value.startswith(b"\x89") else "image/jpeg", value
    for kind in ("png", "jpeg"):
        if data is None and hasattr(type(value), f"_repr_{kind}_"):
            mime, data = f"image/{kind}", getattr(value, f"_repr_{kind}_")()
    data = data[0] if isinstance(data, tuple) else data
    return Image(mime, data.strip() if isinstance(data, str) else base64.b64encode(data).decode()) if data else None


def _values(value: Any) -> str:
    if isinstance(value, str):
        return value
    if inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value):
        with suppress(OSError, TypeError):
            return inspect.getsource(value)
        # Python keeps no source for a class from a cell, but it does for its methods.
        methods = filter(inspect.isfunction, vars(value).values()) if inspect.isclass(value) else ()
        heading = f"{value.__name__}{inspect.signature(value)}\n{inspect.getdoc(value) or ''}"
        return "\n".join([heading, *map(_values, methods)])
    if is_a(value, "numpy", "ndarray"):
        return str(sys.modules["numpy"].array2string(value, threshold=400, edgeitems=3))
    if _is_table(value):
        return _sample(_as_frame(value))
    return _ShortRepr().repr(value)


def _sample(frame: Any) -> str:
    count = len(frame)
    label = [f"[… only the first {_SAMPLE_COLUMNS} columns are shown …]"] if frame.shape[1] > _SAMPLE_COLUMNS else []
    if count <= _WHOLE_ROWS:
        return "\n".join([*label, *_lines(frame, 0, count)])
    gap = f"[… {count - _HEAD_ROWS - _TAIL_ROWS:,} rows not shown …]"
    return "\n".join([*label, *_lines(frame, 0, _HEAD_ROWS), gap, *_lines(frame, count - _TAIL_ROWS, count)[1:]])


def _lines(frame: Any, start: int, stop: int, *, whole: bool = False) -> list[str]:
    """A header and those rows, with bars between the cells."""
    width = frame.shape[1] if whole else _SAMPLE_COLUMNS
    if is_a(frame, "pandas", "DataFrame"):
        part = frame.iloc[start:stop, :width]
        levels = ["(index)" if level is None else f"{level} (index)" for level in part.index.names]
        rows: list[Any] = [[*levels, *part.columns]]
        rows += [[*(key if len(levels) > 1 else [key]), *cells] for key, *cells in part.itertuples(name=None)]
    elif is_a(frame, "polars", "DataFrame"):
        part = frame[start:stop, :width]
        rows = [part.columns, *part.rows()]
    else:
        part = frame.slice(start, stop - start).select(range(min(frame.num_columns, width)))
        rows = [part.column_names, *zip(*(column.to_pylist() for column in part.columns), strict=True)]
    return [
        " | ".join(_quoted(str(_in_full(cell)) if whole else one_line(_cell(cell), 200)) for cell in row)
        for row in rows
    ]


def _quoted(text: str) -> str:
    ambiguous = "|" in text or text.startswith('"') or text != " ".join(text.split())
    return json.dumps(text, ensure_ascii=False) if ambiguous else text


def _cell(value: Any) -> str:
    return _ShortRepr().repr(value) if isinstance(value, list | dict | set | tuple) else str(value)
