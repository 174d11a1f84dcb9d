"""The magic's line: leading flags, then a prompt that is kept exactly as typed."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..._core.errors import BadInput, did_you_mean
from ..._requests.settings import CACHE_MODES, EFFORTS, one_of
from ..._values.variables.extents import split_extent


def _name(value: str) -> str:
    if not value.strip().isidentifier() or keyword.iskeyword(value.strip()):
        raise ValueError("the name of a variable")
    return value.strip()


def _inputs(value: str) -> list[str]:
    inputs = []
    without_thousands = re.sub(r"(?<=\d),(?=\d{3}\b)", "", value)
    for typed in re.sub(r"\s*:\s*", ":", without_thousands).replace(",", " ").split() or [""]:
        try:
            name, extent = split_extent(typed)
        except BadInput:
            raise ValueError("the name of a variable, NAME:all, or NAME:N for 1 or more random rows") from None
        inputs.append(_name(name) + (f":{extent}" if extent else ""))
    return inputs


def _one(value: str) -> list[str]:
    return [value]


def _cells(value: str) -> int | str:
    try:
        return "all" if value.strip().lower() == "all" else _count(value)
    except ValueError as expected:
        raise ValueError(f"{expected}, or all") from None


def _count(value: str) -> int:
    if not re.fullmatch(r"0*[1-9][\d_]*(,\d{3})*", value.strip()):
        raise ValueError("a whole number, 1 or more")
    return int(re.sub("[,_]", "", value))


def _seed(value: str) -> int:
    if not re.fullmatch(r"-?\d+(_\d+)*", value.strip()):
        raise ValueError("a whole number")
    return int(value)


def _dollars(value: str) -> float:
    amount = value.strip().removeprefix("$")
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-\d+)?", amount) or not float(amount):
        raise ValueError("an amount above 0, such as 0.50")
    return float(amount)


def _share(value: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(%?)", value.strip())
    if not (found and 0 < (share := float(found[1]) / (100 if found[2] else 1)) < 1):
        raise ValueError("a share of the rows, such as 0.4 or 40%")
    return share


@dataclass(frozen=True)
class Flag:
    key: str
    help: str
    value: str = ""  # empty for a switch
    read: Callable[[str], Any] = str
    short: str = ""
    choices: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()  # for completion, where other values are allowed too


FLAGS = {
    "--out": Flag("out", "bind the result to this variable", "NAME", _name, "-o"),
    "--schema": Flag("schema", "shorthand, a schema's variable, a .json file, or a class", "SPEC"),
    "--input": Flag("inputs", "attach a variable: a part, NAME:N random rows, or NAME:all", "NAME", _inputs, "-i"),
    "--cells": Flag("cells", "send this many cells from above, or all, with their outputs", "N", _cells),
    "--no-context": Flag("no_context", "send no outline of the variables, and no error"),
    "--model": Flag("model", "a model's name or id", "MODEL"),
    "--effort": Flag("effort", "how hard the model thinks", "LEVEL", choices=EFFORTS),
    "--system": Flag("system_prompt", "replace the system prompt", "TEXT"),
    "--append-system": Flag("append_system", "add to the system prompt", "TEXT"),
    "--max-turns": Flag("max_turns", "the most model requests for this cell", "N", _count),
    "--max-budget-usd": Flag("max_budget_usd", "the most that this cell may spend", "X", _dollars),
    "--tools": Flag("tools", "the tools that exist", "A,B"),
    "--allow": Flag("allowed_tools", "the tools that run without asking", "A,B"),
    "--new": Flag("new", "start a new conversation"),
    "--continue": Flag("continue", "on a re-run, go on instead of rewinding"),
    "--cache": Flag("cache", "whether turns are recorded and replayed", "MODE", choices=CACHE_MODES),
    "--using": Flag("using", "use the Agent in this variable", "NAME", _name),
    "--bg": Flag("bg", "return at once and keep streaming"),
    "--no-raise-error": Flag("no_raise_error", "show a failure without raising"),
    "--map": Flag("map", "one run for each row of this frame", "NAME", _name),
    "--concurrency": Flag("concurrency", "with --map, the most rows at once", "N", _count),
    "--limit": Flag("limit", "with --map, only the first rows", "N", _count),
    "--batch": Flag("batch", "with --map, half the price, within 24 hours"),
    "--pack": Flag("pack", "with --map, this many rows in one request", "N", _count),
    "--sample": Flag("sample", "with --map, only this many random rows", "N", _count),
    "--seed": Flag("seed", "with --sample, which random rows", "S", _seed),
    "--explode": Flag("explode", "with --map, a row of the result for each item that is found"),
}
_NOT_FOR_COMPARING = ("--cells", "--no-context", "--new", "--continue", "--bg", "--map", "--batch", "--explode")
_METRICS = ("accuracy", "f1", "precision", "recall", "macro-f1", "mae")
COMPARE_FLAGS = {
    "--truth": Flag("truth", "the column with the right answers; repeat it for more fields", "[FIELD=]COLUMN", _one),
    "--score": Flag("score", "a function score(row, answer)", "NAME", _name),
    "--judge": Flag("judge", "a rubric, by which a model scores each answer", "TEXT"),
    "--metric": Flag(
        "metric", f"with --truth: {', '.join(_METRICS)}; f1:CLASS names a class", "NAME", suggestions=_METRICS
    ),
    "--repeats": Flag("repeats", "ask for each row this many times", "N", _count),
    **{
        name: replace(flag, help=flag.help.removeprefix("with --map, "))
        for name, flag in FLAGS.items()
        if name not in _NOT_FOR_COMPARING
    },
    "--model": Flag("models", "a model to compare; repeat it for more", "MODEL", _one),
}
IMPROVE_FLAGS = {
    "--teacher": Flag("teacher", "the model that rewrites the prompt; by default the agent's own", "MODEL"),
    "--holdout": Flag("holdout", "the share of the rows that is kept for the final test", "SHARE", _share),
    "--rounds": Flag("rounds", "the most prompts to try", "N", _count),
    **{name: flag for name, flag in COMPARE_FLAGS.items() if name != "--pack"},
    "--model": replace(COMPARE_FLAGS["--model"], help="the model that the prompt is for"),
    "--seed": replace(FLAGS["--seed"], help="which rows are held out, and which --sample takes"),
}
# Of the magics whose line names a frame.
FLAGS_OF = {"%%agent_compare": COMPARE_FLAGS, "%%agent_improve": IMPROVE_FLAGS}
VARIANT_FLAGS = {name: FLAGS[name] for name in ("--model", "--effort", "--system", "--schema", "--using", "--pack")}
REVIEW_FLAGS = {
    "--out": Flag("out", "bind the Review to this variable, as well as to _review", "NAME", _name, "-o"),
    "--schema": Flag("schema", "the fields and their types, in place of columns", "SPEC"),
    "--show": Flag("show", "the columns to read", "A,B"),
    "--sample": Flag("sample", "this many random rows, with the model's answers hidden", "N", _count),
    "--seed": FLAGS["--seed"],
    "--save": Flag("save", "the file of labels; FRAME.labels.jsonl beside the notebook by default", "PATH"),
}
_FLAG = re.compile(r"\s*((?:--?|[–—])[A-Za-z][\w-]*)(\s*=\s*|\s+|$)")
_VALUE = re.compile(
    r"""(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|[“”](.*?)[“”]|[‘’](.*?)[‘’]|(?!["'“‘])((?:\S*,\s+(?!-))*\S+))(?=\s|$)"""
)


def parse_line(line: str, table: dict[str, Flag] = FLAGS) -> tuple[dict[str, Any], str]:
    """The flags by their keys, and the rest of the line."""
    flags: dict[str, Any] = {}
    at = 0
    while found := _FLAG.match(line, at):
        typed, at = found[1], found.end()
        flag = flag_named(typed, table)
        if flag is None:
            raise BadInput(_no_such_flag(typed, table))
        value: Any = True
        if flag.value:
            value, at = _value(line, at, typed, flag)
        elif "=" in found[2]:
            raise BadInput(f"{typed} takes no value. Remove the = and what follows it.")
        if flag.key in flags and (isinstance(value, list) or flag.key in ("tools", "allowed_tools", "show")):
            value = flags[flag.key] + (value if isinstance(value, list) else f",{value}")
        elif flag.key in flags and flags[flag.key] != value:
            raise BadInput(f"{typed} is given twice. Keep one.")
        flags[flag.key] = value
    return flags, re.sub(r"^--(\s+|$)", "", line[at:].strip())


def _no_such_flag(typed: str, table: dict[str, Flag]) -> str:
    if table is VARIANT_FLAGS:
        if flag_named(typed, COMPARE_FLAGS):
            return f"{typed} is for the whole comparison. Move it to the first line."
        return f"There is no flag {typed} here.{did_you_mean(typed, table)} A variant can have {', '.join(table)}."
    if table is REVIEW_FLAGS:
        return f"There is no flag {typed} here.{did_you_mean(typed, table)} %agent_review takes {', '.join(table)}."
    magic = next((name for name, its in FLAGS_OF.items() if its is table), "%agent")
    if flag_named(typed, FLAGS):
        fix = "Write the frame's name after it." if typed == "--map" else "Remove it."
        return f"{typed} does not go with {magic}. {fix}"
    if other := next((name for name, its in FLAGS_OF.items() if flag_named(typed, its)), None):
        return f"There is no flag {typed} here. It goes with {other}."
    whole = [name for name in table if name.startswith(typed) and len(typed) > 2]
    hint = f" Did you mean {whole[0]!r}?" if whole else did_you_mean(typed, table)
    return f"There is no flag {typed}.{hint or f' See {magic}?'}"


def parse_compare_line(line: str, table: dict[str, Flag] = COMPARE_FLAGS) -> tuple[dict[str, Any], str | None]:
    """The flags, and the frame's name, which may stand before, among or after them."""
    rest, name = parse_line(line, table)[1], None
    if rest:
        name, *after = rest.split(maxsplit=1)
        line = f"{line.rstrip()[: -len(rest)]} {''.join(after)}"
    flags, rest = parse_line(line, table)
    if name and not name.strip("\"'").isidentifier():
        raise BadInput(f"{name!r} is not the name of a variable. Put the frame in one, and quote any flag's value.")
    if rest:
        prompts = "prompts" if table is COMPARE_FLAGS else "prompt"
        raise BadInput(f"{rest!r} is not a flag. Put the {prompts} below the first line, and quote any value.")
    return flags, name and name.strip("\"'")


def refuse_flags_in(
    cell: str, table: dict[str, Flag] = FLAGS, where: str = "Flags go on the first line, after %%agent"
) -> None:
    """Flags below the first line would go to the model. A sentence that starts with a flag's name is a prompt."""
    line = cell.lstrip().partition("\n")[0].strip()
    found = _FLAG.match(line)
    if found is None or (flag := flag_named(found[1], table)) is None:
        return
    value = line[found.end() :]
    plainly_flags = "=" in found[2] or (bool(flag.value) and value.startswith(tuple("\"'“‘")))
    try:
        flags, rest = parse_line(line, table)
        plainly_flags |= not rest or len(flags) > 1
    except BadInput:
        plainly_flags |= bool(re.match(r"\w+:|\S*$|\S+\s+--\w", value))
    if plainly_flags:
        raise BadInput(f"{where}. Move {found[1]} up there. If it is part of the prompt, end the first line with --.")


def flag_named(typed: str, table: dict[str, Flag]) -> Flag | None:
    name = re.sub("^[–—]", "--", typed).lower().replace("_", "-")
    return table.get(name) or next((flag for flag in table.values() if name and flag.short == name), None)


def parse_undo_line(line: str) -> tuple[dict[str, Any], int]:
    """`[N] [--using NAME]`, in either order."""
    leading = re.match(r"\s*(\d+)(?=\s|$)", line)
    flags, rest = parse_line(line[leading.end() :] if leading else line)
    try:
        if flags.keys() - {"using"} or (leading and rest):
            raise ValueError
        return flags, _count(leading[1] if leading else rest or "1")
    except ValueError:
        raise BadInput(
            f"%agent_undo takes a number of turns, 1 or more, and --using NAME; not {line.strip()!r}."
        ) from None


def _value(line: str, at: int, typed: str, flag: Flag) -> tuple[Any, int]:
    found = _VALUE.match(line, at)
    if found is None or _FLAG.match(line, at):
        problem = "has an unclosed quote" if found is None and line[at:].strip() else "needs a value"
        raise BadInput(f"{typed} {problem}. Write it as {typed} {flag.value}.")
    text = found[found.lastindex or 0]
    if found.lastindex in (1, 2):
        text = text.replace("\\" + line[at], line[at])
    elif flag.key == "schema" and text.endswith(":"):
        raise BadInput(f'The schema stops at {text!r}. Put it in quotes, as in {typed} "name: str, age: int".')
    if flag.choices:
        return one_of(text, flag.choices, typed), found.end()
    try:
        return flag.read(text), found.end()
    except ValueError as expected:
        raise BadInput(f"{typed} cannot be {text!r}. Give {expected}.") from None


def flag_help(table: dict[str, Flag] = FLAGS) -> str:
    usages = {", ".join(filter(None, [f.short, name])) + f" {f.value}": f.help for name, f in table.items()}
    return "\n".join(f"{usage:<21} {text}" for usage, text in usages.items())
