"""Which braces in a prompt are placeholders.

A column in braces is filled in. Any other name in braces is refused, unless it is part of some code and is not close
to a column. What is not a name, such as JSON, goes as typed, and so does the argument of a TeX command.
"""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from .._core.errors import BadInput
from .._core.limits import one_line
from .spelling import header_text

_LISTED_COLUMNS = 40
_NAME = re.compile(r"(?![\d.]+$)(?!.* for .+ in )\w+(?:(?: +|[.'’-])\w+)*(?: ?\([^()]+\))?|\w[^\"]*\?")
# What Python's formatting allows around a name: {row.text}, {price:.2f}, {text!r}, {text[:99]}.
_FORMATTING = re.compile(r"^row\.|\s*(?:! ?\w?|:[<>^.,\d]*[dfse%]|:[<>^.,][\d.]*|\[[\d:-]+\]|\.\w+\(\))$")
_QUOTES = "\"'“”‘’`"

_COMMAND = r"\\(?![nrt]\b)[A-Za-z]+\*?(?:\[[^\[\]\n]{0,80}\])?"  # a typed \n before a placeholder is no command
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_TEX = re.compile(rf"{_COMMAND}(?=((?:{_GROUP})+))")
_MATHS = re.compile(
    r"\$\$[^$]+\$\$|\$(?![\s{])[^$\n]+(?<!\s)\$(?![\w{])|\\\(.{1,500}?\\\)|\\\[[\s\S]{1,500}?\\\]"
    rf"|{_COMMAND}(?:[_^]{_GROUP})+"
)
_QUOTED_CODE = re.compile(
    r"(?ms)^[ \t]*(?P<fence>`{3,}|~{3,})(?P<language>[^\n`]*)\n(?P<block>.*?)(?:(?P=fence)|\Z)"
    r"|(?P<ticks>`{1,3})(?P<inline>[^`\n]+)(?P=ticks)"
)
_BARE_CODE = re.compile(
    r"""(?<![\w'’])(?i:r?f|fr)(?:"{3}[\s\S]*?"{3}|"[^"\n]*"|'[^'\n]*')"""  # an f-string
    r"""|(?:"[^"\n]*"|'[^'\n]*')\.format\("""
    r"|(?:[$_^]|\b(?:const|let|var|import|export) )\{[^{}]*\}"  # ${HOME}, x_{i}, const {a} = b
    rf"|{_MATHS.pattern}"
    r"|\(\{[^{}]*\}\) ?(?:=>|\{|;)|(?<=\w)\(\{[^{}]*\}\)"  # ({a}) => a, and f({a})
    r"|(?:\)|=>|\belse) ?\{\s*(?:return|break|continue|throw)\b[^{}]*\}|'\{print\b[^{}]*\}"  # a block; awk
)
_WINDOWS_FOLDER = re.compile(r"\b[A-Za-z]:(?:\\[^\\\s]+)*$")


class Slot(NamedTuple):
    column: str
    as_text: bool = False


def split_prompt(
    prompt: str, columns: Sequence[str], subject: str, variables: Container[str]
) -> tuple[list[str], list[Slot]]:
    """The placeholders, and the text before, between and after them. `subject` and `variables` are for the refusal."""
    names = _Columns(columns)
    for at in _lone_braces(prompt):
        if column := names.beside(prompt, at):
            raise BadInput(f"{subject} has a brace with no partner beside {column}. Did you mean {{{column}}}?")
    arguments = set(_tex_arguments(prompt))
    code = _code_mask(prompt, names.placeholder)
    texts: list[list[str]] = [[]]
    slots, done = [], 0
    for found in names.braces.finditer(prompt):
        start, end = found.span("braces")
        inside, slashes = found["double"] or found["single"] or "", found["slashes"]
        is_wide = prompt[start] + prompt[end - 1] != "{}"
        slot = None if is_wide else names.slot(inside, is_double=bool(found["double"]))
        if start in arguments:
            if not (slot and found["double"]):
                continue
            start, end = start + 1, end - 1  # \frac{{a}}{{b}} needs its outer braces
        if slashes == "\\":
            if slot and (folder := _WINDOWS_FOLDER.search(prompt[max(start - 260, 0) : start - 1])):
                path, typed = folder[0], found["braces"]
                raise BadInput(f"{subject} has {path}\\{typed}, where \\ keeps the braces. Write {path}\\\\{typed}.")
            if slot or names.is_mistake(inside, in_code=False):
                texts[-1].append(prompt[done : start - 1])
                done = start
        elif slot:
            texts[-1].append(prompt[done : start - bool(slashes)])
            texts.append([])
            slots.append(slot)
            done = end
        else:
            is_joined = bool(slots) and prompt[done:start] == "_"  # {first}_{last} is no subscript
            if names.is_mistake(inside, in_code=bool(code[start]) and not is_joined):
                raise BadInput(f"{subject} has {names.refusal(found['braces'], inside, variables)}")
    texts[-1].append(prompt[done:])
    return list(map("".join, texts)), slots


def listed(columns: Sequence[str]) -> str:
    more = f", and {len(columns) - _LISTED_COLUMNS:,} more" if len(columns) > _LISTED_COLUMNS else ""
    return ", ".join(one_line(_tidy(column), 80) for column in columns[:_LISTED_COLUMNS]) + more


class _Columns:
    """The columns, by each way in which they may be typed."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        looks = Counter(map(_tidy, columns))
        by_look = {look: column for column in columns if (look := _tidy(column)) and looks[look] == 1}
        self._typed = by_look | {column: column for column in columns}
        self._shown = {column: typed for typed, column in reversed(self._typed.items())}
        self._by_letters = {_letters(part): column for column in reversed(columns) for part in _parts(_tidy(column))}
        self._by_letters |= {_letters(_tidy(column)): column for column in reversed(columns)}
        self._has_odd_names = not all(_is_name(look) and look[-1].isalnum() for look in looks)
        exact = f"(?:{'|'.join(map(re.escape, self._typed)) or '(?!)'})(?:!s)?"
        inside = rf"{exact}|[^{{}}｛｝\n]{{1,300}}"
        self.placeholder = re.compile(rf"\{{{exact}\}}")
        self.braces = re.compile(
            rf"(?P<slashes>\\{{0,2}})(?P<braces>\{{\{{(?P<double>{inside})\}}\}}|[{{｛](?P<single>{inside})[}}｝])"
        )

    def slot(self, inside: str, *, is_double: bool) -> Slot | None:
        for typed in (inside, inside.strip()) if is_double else (inside,):  # {{ text }}, as in Jinja
            if typed in self._typed:
                return Slot(self._typed[typed])
            if typed.endswith("!s") and typed[:-2] in self._typed:
                return Slot(self._typed[typed[:-2]], as_text=True)
        return None

    def beside(self, prompt: str, at: int) -> str | None:
        """The column whose name the brace at this place opens or closes."""
        if prompt[at - 1 : at] == "\\":
            return None
        near = prompt[max(at - 300, 0) : at + 1] if prompt[at] == "}" else prompt[at : at + 300]
        pattern = r"(?<!\w){}(?:!s)?\}}\Z" if prompt[at] == "}" else r"\A\{{{}(?!\w)"
        return next((it for it in self._typed if it in near and re.search(pattern.format(re.escape(it)), near)), None)

    def is_mistake(self, inside: str, *, in_code: bool) -> bool:
        bare = _bare(inside)
        name = bare.strip(_QUOTES)
        if _is_name(name):
            return (name == bare and not in_code) or self._closest(name) is not None
        if not self._has_odd_names or in_code:
            return False
        # A header such as `Price ($)` or `2024` does not look like a name, so only its like is taken for one.
        if name.isdecimal():
            return len(name) > 2 and any(len(it) == len(name) and it.isdecimal() for it in self._typed)
        column = self._closest(name, cutoff=0.85)
        return column is not None and not column.isidentifier() and name.count(":") <= column.count(":")

    def refusal(self, typed: str, inside: str, variables: Container[str]) -> str:
        literal = f"To send the braces as they are, write \\{typed}."
        if not self._columns:
            return f"{typed}, but no frame is given. Name one, as in %%agent_compare reviews. {literal}"
        name = _bare(inside).strip(_QUOTES)
        column = self._closest(name)
        hint = "" if column is None else f" Did you mean {{{self._shown[column]}}}?"
        if name in variables and name not in self._typed:
            hint += f" To send the variable {name} with every row, add -i {name}, and leave out the braces."
        return f"{typed}, which is no column.{hint} The columns are: {listed(self._columns)}. {literal}"

    def _closest(self, name: str, cutoff: float = 0.74) -> str | None:
        close = difflib.get_close_matches(_letters(name), self._by_letters, n=1, cutoff=cutoff)
        return self._by_letters[close[0]] if close else None


def _tex_arguments(prompt: str) -> Iterator[int]:
    """Where each of them opens."""
    for command in _TEX.finditer(prompt):
        yield from (command.end() + group.start() for group in re.finditer(_GROUP, command[1]))
    for maths in _MATHS.finditer(prompt):
        yield from (maths.start() + script.end() for script in re.finditer(r"[_^](?=\{)", maths[0]))


def _lone_braces(prompt: str) -> list[int]:
    """Where a brace has no partner."""
    opened, closed = [], []
    for brace in re.finditer(r"[{}]", prompt):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            opened.pop()
        else:
            closed.append(brace.start())
    return opened + closed


def _code_mask(prompt: str, placeholder: re.Pattern[str]) -> bytearray:
    """For each character, whether it is in code."""
    spans = [found.span() for found in _BARE_CODE.finditer(prompt)]
    for found in _QUOTED_CODE.finditer(prompt):
        # Backticks also set a row's text apart from the instructions, as in ```{review}```.
        held = (found["block"] or found["inline"] or "").strip()
        is_row = placeholder.search(held) and not (found["language"] or "").strip()
        if not (is_row or re.fullmatch(r"\{+[^{}]*\}+", held)):
            spans.append(found.span())
    mask = bytearray(len(prompt))
    for start, end in spans:
        mask[start:end] = b"\1" * (end - start)
    return mask


def _is_name(text: str) -> bool:
    """Accents and vowel signs that are characters of their own count as part of their letter."""
    return bool(_NAME.fullmatch("".join(it for it in text if not unicodedata.category(it).startswith("M"))))


def _bare(inside: str) -> str:
    bare = _FORMATTING.sub("", inside.strip())
    return found[2] if (found := re.fullmatch(r"""\w+\[(["'])(.+)\1\]""", bare)) else bare  # row['text']


def _tidy(name: str) -> str:
    return header_text(" ".join(unicodedata.normalize("NFC", re.sub("[\ufeff\u200b]", "", name)).split()))


def _parts(column: str) -> list[str]:
    """The levels of a name such as `('sales', 'sum')`; of any other, what comes before its unit."""
    if column.startswith("(") and column.endswith(")"):
        return [level for level in column[1:-1].split(", ") if level != "''"]
    return re.findall(r"^([^(\[]+)[(\[]", column)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold()) or name.strip()
