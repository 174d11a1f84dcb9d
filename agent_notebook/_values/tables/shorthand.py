"""The schema shorthand, `name: str, age: int?, mood: happy|sad (how they feel)`, as the JSON Schema of one row."""

from __future__ import annotations

import re
from typing import NoReturn

from ..._core.errors import BadInput, did_you_mean
from ..._core.transcript import Json

_TYPES: dict[str, Json] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
_USUAL_SLIPS = {"string": "str", "text": "str", "integer": "int", "number": "float", "boolean": "bool"}
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|“([^”]*)”|‘([^’]*)’|`([^`]*)`""")
_NAME = re.compile(r"[^:,;?\r\n]*")
_WORD = re.compile(r"[^:,;?|()\[\]\r\n]*")
_SPACE = re.compile(r"[^\S\r\n]*")
_SEPARATORS = re.compile(r"[\s,;]*")


def parse_shorthand(text: str) -> Json:
    reader = _Reader(text)
    columns: Json = {}
    while reader.skip(_SEPARATORS) < len(reader.text):
        name, column = reader.column()
        if name in columns:
            raise BadInput(f"The schema names the column {name!r} twice. Rename one of them.")
        columns[name] = column
    if not columns:
        raise BadInput('The schema is empty. Name its columns, as in "name: str, age: int".')
    return {"type": "object", "properties": columns, "required": list(columns), "additionalProperties": False}


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.name = text, 0, ""

    def column(self) -> tuple[str, Json]:
        self.name, _ = self.word(_NAME)
        if not self.name:
            raise BadInput(f"The schema has a column without a name, at {self.rest()}. Write name: type.")
        nullable = self.take("?")
        if not self.take(":"):
            self.fail(f"has no type. Write it as {self.name}: str, for instance")
        column = self.type(nullable)
        if self.take("("):
            column["description"] = self.description()
        if self.text[self.skip(_SPACE) :][:1] not in ",;\r\n":
            self.fail(f"is followed by {self.rest()}. Put a comma between columns, and quotes around odd values")
        return self.name, column

    def type(self, nullable: bool = False) -> Json:
        words = [self.word(_WORD)]
        if words[0][0].lower() == "list" and self.take("["):
            column: Json = {"type": "array", "items": self.type()}
            if not self.take("]"):
                self.fail("has no closing ]")
        else:
            while self.take("|"):
                words.append(self.word(_WORD))
            if self.take(":"):
                self.at -= 1
                self.fail(f"runs into the next column at {words[-1][0]!r}. Put a comma between columns")
            real = [word for word in words if not _is_null(word)]
            # Among labels, as in none|mild|severe, a lower-case "none" is one of them.
            is_type = len(real) == 1 and not real[0][1] and real[0][0].lower() in _TYPES
            if real and len(real) < len(words) and (is_type or ("none", False) not in words) and (is_type or real[1:]):
                words, nullable = real, True
            column = self.plain(words[0][0]) if len(words) == 1 else self.choices(words)
        if self.take("?") or nullable:
            column["type"] = [column["type"], "null"]
            if "enum" in column:
                column["enum"].append(None)
        return column

    def plain(self, word: str) -> Json:
        if word.lower() in _TYPES:
            return dict(_TYPES[word.lower()])
        if not word:
            self.fail("has no type after its colon")
        slip = _USUAL_SLIPS.get(word.lower())
        hint = f" Did you mean {slip!r}?" if slip else did_you_mean(word, _TYPES)
        self.fail(f"has the unknown type {word!r}.{hint} The types are {', '.join(_TYPES)}, list[...] and a|b")

    def choices(self, words: list[tuple[str, bool]]) -> Json:
        if any(not word and not quoted for word, quoted in words):
            self.fail("has an empty choice. Remove the extra |")
        if all(not word[1] and (word[0].lower() in _TYPES or _is_null(word)) for word in words):
            self.fail("mixes types, but a column has one. Pick one, or put quotes around each if they are labels")
        return {"type": "string", "enum": list(dict.fromkeys(word for word, _ in words))}

    def description(self) -> str:
        start, depth = self.at, 1
        for bracket in re.compile(r"[()]").finditer(self.text, start):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                self.at = bracket.end()
                return " ".join(self.text[start : bracket.start()].split())
        self.fail("has a description with no closing )")

    def word(self, bare: re.Pattern[str]) -> tuple[str, bool]:
        """The next word, and whether it stood in quotes."""
        start = self.skip(_SPACE)
        if quoted := _QUOTED.match(self.text, start):
            self.at = quoted.end()
            return quoted[quoted.lastindex or 0], True
        word = self.text[start : self.skip(bare)].strip()
        if word.startswith(tuple("\"'“‘`")):
            raise BadInput(f"The schema has an unclosed quote at {word!r}. Close it.")
        return word, False

    def take(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self.skip(_SPACE))
        self.at += found
        return found

    def skip(self, pattern: re.Pattern[str]) -> int:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return self.at

    def rest(self) -> str:
        return repr(self.text[self.at : self.at + 20])

    def fail(self, problem: str) -> NoReturn:
        raise BadInput(f"In the schema, the column {self.name!r} {problem}.")


def _is_null(word: tuple[str, bool]) -> bool:
    return not word[1] and word[0].lower() in ("none", "null")
