"""`AskUserQuestion`: the model's own questions, with choices.

The CLI's form of it takes 4.5 kB of every request. Ours has the same arguments, and takes a sixth of that.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ..limits import one_line
from ..transcript import Call, Choice, Json, Question
from .tool import AskUser, Decision, Tool, ToolResult, ToolSpec, Workbench
from .wording import GIST_CHARS

_DESCRIPTION = (
    "Ask the user to choose, only when the decision is theirs and no sensible default exists. "
    "Put any option that you recommend first. They can always type an answer of their own."
)
_TEXT = {"type": "string"}
_OPTION = {"type": "object", "properties": {"label": _TEXT, "description": _TEXT}, "required": ["label"]}
_QUESTION = {
    "type": "object",
    "properties": {
        "question": _TEXT,
        "options": {"type": "array", "items": _OPTION, "minItems": 2, "maxItems": 4},
        "multiSelect": {"type": "boolean"},
    },
    "required": ["question", "options"],
}
_SCHEMA = {
    "type": "object",
    "properties": {"questions": {"type": "array", "items": _QUESTION, "minItems": 1, "maxItems": 4}},
    "required": ["questions"],
}


class AskUserQuestion(Tool):
    def gist(self, arguments: Json) -> str:
        try:
            return one_line(str(arguments["questions"][0]["question"]), GIST_CHARS)
        except (LookupError, TypeError):
            return super().gist(arguments)

    def facts(self, arguments: Json) -> list[tuple[str, str]]:
        facts = []
        with suppress(LookupError, TypeError):  # half written, or malformed
            for item in arguments["questions"]:
                choices = (": ".join(filter(None, [o["label"], o.get("description")])) for o in item["options"])
                facts += [("Asked", str(item["question"])), ("Choices", "\n".join(choices))]
        return facts

    async def put_to_user(self, arguments: Json, ask: AskUser) -> Decision:
        import jsonschema

        # The arguments of a tool in this process are checked only when it runs, which is after this.
        if self.spec and (error := next(jsonschema.Draft7Validator(_SCHEMA).iter_errors(arguments), None)):
            return Decision(False, f"The user was not asked. Mend {error.json_path}: {one_line(error.message, 200)}")
        answers = {}
        for item in arguments.get("questions", ()):
            question = Question(
                item["question"],
                [Choice(o["label"], o["label"], o.get("description", "")) for o in item.get("options", ())],
                text_label="Your own answer",
                text_is_answer=True,
                multiple=bool(item.get("multiSelect")),
            )
            answer = await ask(question)
            if answer.words:
                answers[item["question"]] = answer.words
        return Decision(True, input={**arguments, "answers": answers})

    async def run(self, call: Call, bench: Workbench) -> ToolResult:
        if not (answers := call.input.get("answers")):
            return ToolResult("The user did not answer.")
        pairs = ", ".join(f'"{question}"="{answer}"' for question, answer in answers.items())
        return ToolResult(f"The user answered: {pairs}")


ASK_USER = AskUserQuestion(
    "AskUserQuestion", label="Question", asks="its own question", on_replay="nothing to check", may_change="nothing"
)
BRIEF_ASK_USER = replace(ASK_USER, spec=ToolSpec("kernel", ASK_USER.name, _DESCRIPTION, _SCHEMA))
