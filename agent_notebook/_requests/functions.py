"""A typed, documented Python function as a tool."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from .._core.errors import BadInput
from .._core.tools.catalog import TOOLS
from .._core.tools.tool import Tool, ToolResult, ToolSpec, Workbench
from .._core.transcript import Call, Json


class FunctionTool(Tool):
    spec: ToolSpec

    def __init__(self, function: Callable[..., Any]) -> None:
        import pydantic

        from .._values.tables.python_types import PythonType
        from .._values.tables.wire import wire_for

        name = getattr(function, "__name__", "")
        if not callable(function) or not re.fullmatch(r"[A-Za-z_]\w{0,47}", name, re.ASCII) or name in TOOLS:
            raise BadInput(f"{name or function!r} cannot be a tool. Use a def with a short ASCII name of its own.")
        self.function = function
        try:
            self._parameters = list(inspect.signature(function, eval_str=True).parameters.values())
            fields: Any = {f"p{i}": _field(parameter) for i, parameter in enumerate(self._parameters)}
            self._arguments = PythonType(pydantic.create_model(name, __config__={"extra": "forbid"}, **fields))
            self._wire = wire_for(self._arguments.normal, None)
            schema = {"properties": {}, **self._wire.request}
        except (pydantic.PydanticUserError, NameError, ValueError) as error:
            reason = str(error).splitlines()[0].partition(". ")[0]
            raise BadInput(f"The function {name} cannot be a tool ({reason}). Give it JSON-like arguments.") from None
        super().__init__(name, asks="never", spec=ToolSpec("functions", name, inspect.getdoc(function) or name, schema))

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        return await bench.run_function(call, lambda: self._call(call.input), _result_text)

    def _call(self, sent: Json) -> Any:
        from pydantic.fields import FieldInfo

        from .._values.tables.kinds import Mismatches

        arguments = self._wire.restore(sent)
        try:
            checked = self._arguments.validate(arguments)
        except Mismatches as mismatches:
            raise ValueError("; ".join(map(self._wire.line_for_model, mismatches.found))) from None
        positional, named = [], {}
        for i, parameter in enumerate(self._parameters):
            # Pydantic would hand over a copy of a default, where the function may count on its very own.
            own = parameter.name not in arguments and not isinstance(parameter.default, FieldInfo)
            value = parameter.default if own else getattr(checked, f"p{i}")
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            else:
                named[parameter.name] = value
        return self.function(*positional, **named)


def _result_text(value: Any) -> str | None:
    """A returned value as the model should read it; None for one that is better displayed, such as a frame."""
    import pydantic_core

    try:
        return value if isinstance(value, str) else pydantic_core.to_json(value).decode()
    except pydantic_core.PydanticSerializationError:
        return None


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    import pydantic

    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise ValueError(f"it takes *{parameter.name}")
    # Fields go by alias, since a parameter may be called "schema" or "copy", as pydantic's own attributes are.
    annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
    aliased = Annotated[annotation, pydantic.Field(alias=parameter.name)]  # type: ignore[valid-type]
    return aliased, ... if parameter.default is parameter.empty else parameter.default
