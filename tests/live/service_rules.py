"""The rules of the service. `make test-live` checks each on the service, and `make test` on the scripted model.

A failure under `make test-live` refutes a rule: correct it here and in agent_notebook/testing.
"""

import base64
import io
import os
import uuid

import anthropic
import PIL.Image
import pytest

MODEL = os.environ.get("LIVE_MODEL", "claude-opus-5-6")
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR_MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
STRING = {"type": "string"}
CALL = {"type": "tool_use", "id": "toolu_01", "name": "look", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_01", "content": "Nothing"}
PUZZLE = "Think it through, then give only the number: how many primes lie between 1000 and 1060?"


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def words(text, **more):
    return {"type": "text", "text": text, **more}


def fields(properties, **more):
    return {"type": "object", "properties": properties, **more}


def tool(schema=None, name="look"):
    return {"name": name, "description": "Looks.", "input_schema": schema or fields({})}


def with_tool(schema=None, name="look"):
    return {"tools": [tool(schema, name)]}


def with_format(properties, **more):
    schema = fields(properties, **{"required": list(properties), "additionalProperties": False} | more)
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}


def with_strict_tool(properties, **more):
    return {"tools": [tool(with_format(properties, **more)["output_config"]["format"]["schema"]) | {"strict": True}]}


def with_budget(budget_tokens, max_tokens=2000):
    """Only older models take one."""
    thinking = {"type": "enabled", "budget_tokens": budget_tokens}
    return {"model": "claude-haiku-4-5", "max_tokens": max_tokens, "thinking": thinking}


def after_a_call(*content):
    return {**with_tool(), "messages": [user("Look."), assistant([CALL]), user(list(content))]}


def many(count, schema):
    return {f"f{n}": schema for n in range(count)}


def image(width=8, kind="PNG", said="png", change=lambda data: data):
    PIL.Image.new("L", (width, 8)).save(file := io.BytesIO(), kind)
    data = base64.b64encode(change(file.getvalue())).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": f"image/{said}", "data": data}}


def showing(*images):
    return {"messages": [user([*images, words("What is this?")])]}


NODE = {"$ref": "#/$defs/node"}
TREE = {"$defs": {"node": fields({"child": NODE}, additionalProperties=False)}}
NULLABLE = {"type": ["string", "null"]}
REFUSED = {
    "a key with a space": (with_tool(fields({"unit price": STRING})), "Property keys should match"),
    "a key with an accent": (with_tool(fields({"größe": STRING})), "Property keys should match"),
    "a key of 65 characters": (with_tool(fields({"k" * 65: STRING})), "Property keys should match"),
    "a schema that is no object": (with_tool({"type": "array"}), "input_schema.type"),
    "a schema with no type": (with_tool({"properties": {}}), "input_schema.type"),
    **{
        f"{union} at the top": (with_tool(fields({}, **{union: [fields({"a": STRING})]})), "at the top level")
        for union in ("anyOf", "oneOf", "allOf")
    },
    "a list of items": (with_tool(fields({"pair": {"type": "array", "items": [STRING]}})), "draft 2020-12"),
    "a tool name with a dot": (with_tool(name="df.head"), "should match pattern"),
    "a tool name of 129 characters": (with_tool(name="n" * 129), "128"),
    "two tools of one name": ({"tools": [tool(), tool()]}, "must be unique"),
    "no messages": ({"messages": []}, "at least one message"),
    "an empty message": ({"messages": [user([])]}, "non-empty content"),
    "empty text": ({"messages": [user([words(""), words("Hello")])]}, "must be non-empty"),
    "blank text": ({"messages": [user([words(" \n")])]}, "non-whitespace"),
    "blank system text": ({"system": [words(" \n")]}, "non-whitespace"),
    "a call with no result": (after_a_call(words("Well?")), "without `tool_result`"),
    "text before a result": (after_a_call(words("Here:"), RESULT), "without `tool_result`"),
    "a result with no call": ({"messages": [user([RESULT])]}, "unexpected `tool_use_id`"),
    "an empty error": (after_a_call(RESULT | {"content": "", "is_error": True}), "cannot be empty"),
    "five cache marks": ({"messages": [user([words("Hello", **MARK)] * 5)]}, "maximum of 4"),
    "an image of 8,001 pixels": (showing(image(8001)), "8000 pixels"),
    "a wide image in a result": (after_a_call(RESULT | {"content": [image(8001)]}), "8000 pixels"),
    "an image of 2,001 pixels among 21": (showing(image(2001), *[image()] * 20), "2000 pixels"),
    "601 images": (showing(*[image()] * 601), "(?i)too m(uch|any)"),
    "101 images for an older model": (showing(*[image()] * 101) | {"model": "claude-haiku-4-5"}, "(?i)too m(uch|any)"),
    "an image over 10 MB": (showing(image(change=lambda data: data + bytes(8_000_000))), "exceeds 10 MB"),
    "a TIFF": (showing(image(kind="TIFF", said="tiff")), "media_type"),
    "a JPEG that is called a PNG": (showing(image(kind="JPEG")), "media type"),
    "an image that is cut off": (showing(image(change=lambda data: data[:45])), "Could not process image"),
    "too little thinking": (with_budget(1023), "1024"),
    "no room after thinking": (with_budget(2000), "must be greater than"),
    "a forced call with thinking": (with_budget(1024) | with_tool() | {"tool_choice": {"type": "any"}}, "forces tool"),
    "a recursive format": (with_format({"root": NODE}, **TREE), "(?i)recurs|circular"),
    "a format with a minimum": (with_format({"n": {"type": "integer", "minimum": 1}}), "minimum"),
    "a format with a length": (with_format({"s": STRING | {"maxLength": 3}}), "maxLength"),
    "a format with a most": (with_format({"a": {"type": "array", "items": STRING, "maxItems": 2}}), "maxItems"),
    "a format with a least": (with_format({"a": {"type": "array", "items": STRING, "minItems": 2}}), "minItems"),
    "an open format": (with_format({"s": STRING}, additionalProperties=True), "additionalProperties"),
    "a format with 25 optional fields": (with_format(many(25, STRING), required=[]), "optional"),
    "a format with 17 unions": (with_format(many(17, NULLABLE)), "union"),
    "an open strict tool": (with_strict_tool({"s": STRING}, additionalProperties=True), "additionalProperties"),
    "a strict tool with a minimum": (with_strict_tool({"n": {"type": "integer", "minimum": 1}}), "minimum"),
    "a recursive strict tool": (with_strict_tool({"root": NODE}, **TREE), "(?i)recurs|circular"),
    "a strict tool with 17 unions": (with_strict_tool(many(17, NULLABLE)), "union"),
    "a cache of a day": ({"system": [words("Hello", cache_control={"type": "ephemeral", "ttl": "24h"})]}, "ttl"),
    "an hour's mark after a short one": ({"system": [words("One", **MARK), words("Two", **HOUR_MARK)]}, "ttl"),
}
ACCEPTED = {
    "a strict tool with 16 unions": with_strict_tool(many(16, NULLABLE)),
    "a strict tool with a date": with_strict_tool(
        {"d": STRING | {"format": "date", "pattern": r"^\d{4}-\d{2}-\d{2}$"}}
    ),
    "a key of 64 characters": with_tool(fields({"a.b-c_" + "k" * 58: STRING})),
    "any key below the top": with_tool(fields({"row": fields({"unit price (€)": STRING})})),
    "a union below the top": with_tool(fields({"value": {"anyOf": [STRING, {"type": "integer"}]}})),
    "a tool past a format's limits": with_tool(
        fields({"root": NODE, "n": {"type": "integer", "minimum": 1}, **many(25, NULLABLE)}, **TREE)
    ),
    "a tool name of 128 characters": with_tool(name="n" * 128),
    "text after a result": after_a_call(RESULT, words("Well?")),
    "an image of 8,000 pixels among 20": showing(image(8000), *[image()] * 19),
    "an image of 2,000 pixels among 21": showing(image(2000), *[image()] * 20),
    "four cache marks": {"messages": [user([words("Hello", **MARK)] * 4)]},
    "a token of room after thinking": with_budget(1024, 1025),
    "a format with 24 optional fields": with_format(many(24, STRING), required=[]),
    "a format with 16 unions": with_format(many(16, NULLABLE)),
}


def ask(client, **request):
    return client.messages.create(**{"model": MODEL, "max_tokens": 16, "messages": [user("Hello")]} | request)


def think(client, messages, mismatch="error", **request):
    """Naming the behaviour makes an older account check the prefix too."""
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": mismatch}}
    usual = {"model": MODEL, "max_tokens": 4000, "system": "Be exact.", "output_config": {"effort": "high"}}
    betas = ["thinking-binding-controls-2026-08-01"]
    with client.beta.messages.stream(messages=messages, thinking=thinking, betas=betas, **usual | request) as stream:
        return assistant([block.to_dict(exclude_none=True) for block in stream.get_final_message().content])


def unthinking(message):
    return assistant([block for block in message["content"] if block["type"] != "thinking"])


def cached(client, *content, **request):
    usage = ask(client, messages=[user(list(content))], **request).usage
    return usage.cache_read_input_tokens, usage.cache_creation_input_tokens


def long_text():
    return f"{uuid.uuid4()} " + "The quick brown fox jumps over the lazy dog. " * 150


class ServiceRules:
    """Needs a `client` fixture."""

    @pytest.mark.parametrize("rule", REFUSED)
    def test_refused(self, client, rule):
        request, message = REFUSED[rule]
        with pytest.raises(anthropic.BadRequestError, match=message) as caught:
            ask(client, **request)
        assert caught.value.body["error"]["type"] == "invalid_request_error"

    @pytest.mark.parametrize("rule", ACCEPTED)
    def test_accepted(self, client, rule):
        assert ask(client, **ACCEPTED[rule]).stop_reason

    def test_half_a_character(self, client):
        body = '{"model": "MODEL", "max_tokens": 16, "messages": [{"role": "user", "content": "a \\ud83d b"}]}'
        with pytest.raises(anthropic.BadRequestError, match="not valid JSON"):
            client.post("/v1/messages", cast_to=object, content=body.replace("MODEL", MODEL).encode())

    def test_too_large(self, client):
        with pytest.raises(anthropic.APIStatusError) as caught:
            ask(client, messages=[user("x" * 34_000_000)])
        assert (caught.value.status_code, caught.value.body["error"]["type"]) == (413, "request_too_large")

    def test_no_key(self, client):
        with pytest.raises(anthropic.AuthenticationError):
            ask(client, extra_headers={"X-Api-Key": anthropic.omit, "Authorization": anthropic.omit})

    def test_thinking_is_bound_to_what_came_before_it(self, client):
        first = think(client, [user(PUZZLE)])
        thought, *rest = first["content"]
        assert thought["type"] == "thinking", "The model did not think, so nothing is confirmed or refuted."
        history = [user(PUZZLE), first, user("Thanks.")]
        think(client, history)
        think(client, [user([words(PUZZLE, **MARK)]), *history[1:]])
        think(client, history, mismatch="drop_block", **with_tool())
        think(client, [history[0], unthinking(first), history[2]], **with_tool())
        for change in (with_tool(), {"system": "Be brief."}, {"messages": [user("Another"), *history[1:]]}):
            with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
                think(client, **{"messages": history} | change)
        for signature in ("", thought["signature"][:-8]):
            with pytest.raises(anthropic.BadRequestError, match="signature"):
                think(client, [history[0], assistant([thought | {"signature": signature}, *rest]), history[2]])

    def test_thinking_may_be_left_out_but_leave_no_gap(self, client):
        history = [user(PUZZLE)]
        for low in (2000, 3000, 4000):
            history += [think(client, history), user(PUZZLE.replace("1000", str(low)).replace("1060", str(low + 60)))]
            assert history[-2]["content"][0]["type"] == "thinking", "The model did not think."

        def without(at):
            return [*history[:at], unthinking(history[at]), *history[at + 1 :]]

        think(client, without(1))
        think(client, without(5))
        with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
            think(client, without(3))

    def test_the_cache_is_read_up_to_the_first_change(self, client):
        shared = words(long_text(), **MARK)
        read, written = cached(client, shared, words("One"))
        assert read == 0 < written
        assert cached(client, shared, words("Two")) == (written, 0)
        assert cached(client, words(shared["text"]), words("Three", **MARK))[0] == written
        assert cached(client, shared, words("One"), system="Be brief.")[0] == 0
        assert cached(client, shared, words("One"), **with_tool())[0] == 0

    def test_what_is_cached_for_an_hour_is_counted_apart(self, client):
        usage = ask(client, messages=[user([words(long_text(), **HOUR_MARK), words("One")])]).usage
        assert usage.cache_creation.ephemeral_1h_input_tokens == usage.cache_creation_input_tokens > 0

    def test_shared_text_is_cached_only_as_a_block_of_its_own(self, client):
        shared = long_text()
        assert [cached(client, words(shared + row, **MARK))[0] for row in ("One", "Two")] == [0, 0]

    def test_a_short_or_unmarked_prompt_is_not_cached(self, client):
        for block in (words("Hello", **MARK), words(long_text())):
            assert [cached(client, block), cached(client, block)] == [(0, 0), (0, 0)]
