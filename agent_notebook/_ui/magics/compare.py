"""From the line and the cell of `%%agent_compare` or `%%agent_improve` to the arguments of its job."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ..._core.errors import BadInput
from ..._core.transcript import Json
from ..._measure.improve.job import Tuition
from ..._measure.plan import Contest
from ..._rows.job import MapArguments
from ..._runner import variable
from .map_cells import map_cells
from .name_lines import only_prompt, split_prompts
from .schema_names import schema_named

_OF_THE_CONTEST = ("models", "truth", "judge", "metric", "repeats", "concurrency")
_OF_THE_ROWS = ("inputs", "sample", "seed", "limit", "pack")


def comparison_for(
    flags: Json,
    name: str | None,
    cell: str,
    overrides: Json,
    namespace: Json,
    backend: str,
    options_of: Callable[[str], Json],
    *,
    refuses_flags: bool,
) -> tuple[Contest, MapArguments]:
    """`options_of` takes the name in a variant's --using."""
    if "seed" in flags and "sample" not in flags:
        raise BadInput("--seed goes with --sample. Add --sample N, or remove it.")
    contest, arguments = _rows_and_scores(flags, name, overrides, namespace, backend, "comparison")
    prompts = split_prompts(cell, refuses_flags=refuses_flags)
    for own in prompts.values():
        if isinstance(own, dict) and "schema" in own:
            own["schema"] = schema_named(own["schema"], namespace, backend)
    return replace(contest, prompts=prompts, options_of=options_of), arguments


def improvement_for(
    flags: Json, name: str | None, cell: str, overrides: Json, namespace: Json, backend: str, *, refuses_names: bool
) -> tuple[Tuition, Contest, MapArguments]:
    prompt = only_prompt(cell, refuses_names=refuses_names)
    contest, arguments = _rows_and_scores(flags, name, overrides, namespace, backend, "improvement")
    cells_for = partial(map_cells, flags, name or "", arguments.frame, {*namespace, flags.get("out", "")})
    tuition = Tuition(**_picked(flags, ("teacher", "holdout", "rounds")), cells_for=cells_for)
    return tuition, replace(contest, prompts=prompt), arguments


def _rows_and_scores(
    flags: Json, name: str | None, overrides: Json, namespace: Json, backend: str, result: str
) -> tuple[Contest, MapArguments]:
    """The contest has no prompts yet."""
    if name and name == flags.get("out"):
        raise BadInput(f"-o {name} would replace the input with the {result}. Use another name.")
    frame = variable(name, namespace) if name else None
    score = variable(flags["score"], namespace) if "score" in flags else None
    for used, value in ((name, frame), (flags.get("score"), score)):
        if used and value is None:
            raise BadInput(f"{used} is None. Run the cell that makes it.")
    schema = schema_named(flags["schema"], namespace, backend) if "schema" in flags else None
    contest = Contest(None, score=score, **_picked(flags, _OF_THE_CONTEST))
    return contest, MapArguments(frame, "", schema, overrides=overrides, name=name, **_picked(flags, _OF_THE_ROWS))


def _picked(flags: Json, keys: tuple[str, ...]) -> Json:
    return {key: flags[key] for key in keys if key in flags}
