"""Which names a piece of code can read or bind, as its bytecode tells."""

from __future__ import annotations

import ast
import dis
import re
import warnings
from dataclasses import dataclass, field
from types import CodeType

_OPEN_FUNCTIONS = {"globals", "locals", "vars", "eval", "exec", "__main__"}
_OPEN_ATTRIBUTES = {"user_ns", "user_global_ns", "f_globals", "f_locals", "__globals__", "run_cell", "__main__"}
_MAGIC_CALLS = {"run_line_magic", "run_cell_magic"}
_MAGICS_OF_PLAIN_TEXT = {"time", "timeit", "prun", "pip", "matplotlib", "cd", "pwd", "ls", "bash", "who", "whos"}
# pandas hands out read-only arrays, and these are the ways to a writable one.
_UNLOCKING_ATTRIBUTES = {"array", "setflags", "writeable", "base", "ctypes", "_mgr", "_values", "__array_interface__"}
_UNLOCKING_KEYWORDS = {"out", "copy", "WRITEABLE"}
_ARRAY_LIBRARIES = {"np", "numpy", "pd", "pandas", "pa", "pyarrow"}
_ROW_MOVERS = {"sort", "sort_values", "sort_index", "sample", "reverse", "reset_index", "group_by", "groupby", "join"}
_ARRAY_ATTRIBUTES = {"values", "to_numpy", "asarray"}


@dataclass
class Reach:
    reads: dict[str, None] = field(default_factory=dict)  # a set that keeps its order
    binds: set[str] = field(default_factory=set)
    everything: bool = False  # names are made up as it runs
    unlocks_arrays: bool = False  # it may write to a frame behind the back of copy-on-write
    takes_arrays: bool = False  # the same, but only to columns of extension types
    may_move_rows: bool = False

    def add_source(self, source: str) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the code warns when it is run
                code = compile(source, "<code>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self._add_words(source)  # IPython compiles statement by statement, so the first ones may still run
        else:
            self.add_code(code)

    def add_code(self, code: CodeType) -> None:
        previous: object = None
        for instruction in dis.get_instructions(code):
            operation, name = instruction.opname, instruction.argval
            if operation == "EXTENDED_ARG":
                continue
            if operation in ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS"):
                self.reads[name] = None
                self.everything |= name in _OPEN_FUNCTIONS
            elif operation in ("STORE_NAME", "STORE_GLOBAL", "DELETE_NAME", "DELETE_GLOBAL"):
                self.binds.add(name)
            elif operation in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR", "IMPORT_NAME"):
                if name != "array" or previous not in _ARRAY_LIBRARIES:
                    self._add_attribute(name)
            elif previous in _MAGIC_CALLS:
                self._add_magic(name, code)
            previous = name if isinstance(name, str) else None
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.add_code(constant)
            elif isinstance(constant, tuple):
                self.everything |= constant == ("*",)
                self.unlocks_arrays |= not _UNLOCKING_KEYWORDS.isdisjoint(constant)
            elif isinstance(constant, str):
                self.everything |= constant == "__main__"
                self.unlocks_arrays |= constant == "WRITEABLE"

    def _add_attribute(self, name: str) -> None:
        self.everything |= name in _OPEN_ATTRIBUTES
        self.unlocks_arrays |= name in _UNLOCKING_ATTRIBUTES
        self.may_move_rows |= name in _ROW_MOVERS
        self.takes_arrays |= name in _ARRAY_ATTRIBUTES

    def _add_magic(self, magic: object, code: CodeType) -> None:
        if magic not in _MAGICS_OF_PLAIN_TEXT:
            self.everything = True
        for constant in code.co_consts:
            if isinstance(constant, str):
                self._add_words(constant)

    def _add_words(self, text: str) -> None:
        self.everything |= re.search(r"import\s*\*|^\s*%", text, re.MULTILINE) is not None
        for word in re.findall(r"\w+", text):
            self.reads[word] = None
            self.binds.add(word)
            self.everything |= word in _OPEN_FUNCTIONS
            self.unlocks_arrays |= word in _UNLOCKING_KEYWORDS
            self._add_attribute(word)
