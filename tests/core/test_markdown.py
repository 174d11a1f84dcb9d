import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.mirror import Mirror, words

from agent_notebook._render.markdown import parse
from agent_notebook._render.page import Page
from agent_notebook._render.safe import clean_html
from agent_notebook._render.stream import MarkdownStream

LONG = {
    "paragraph": lambda n: "Some words run on here " * n,
    "unbroken": lambda n: "abcdefghij" * 2 * n,
    "fence": lambda n: "```python\n" + "value = other + 1  # why\n" * n + "```",
    "table": lambda n: "| a | b |\n|---|---|\n" + "| one cell | another |\n" * n,
    "list": lambda n: "- an item in the list\n" * n,
    "quote": lambda n: "> a quoted line of text\n" * n,
}
FRAGMENTS = [
    *("plain words", " ", "\n", "\n\n", "\r\n", "# Head", "===", "---", "- item", "1. one", "    code", "> quote"),
    *("**bold", "**", "`", "```", "```py\n", "~~~", "| a | b |", "|---|---|", "$x$", "$$", "$5", "[a]", "[a]: /b"),
    *("<b>", "😀", "\\", *(make(90) for make in LONG.values())),
]


def whole(text):
    return "".join(block.html() for block in parse(text))


def streamed(text, sizes, *, final=True):
    page, mirror, parts, sent = Page(), Mirror(), [], 0
    page.put("t", "", "<div data-slot></div>")
    stream, at = MarkdownStream(page, "t"), 0
    while at < len(text):
        parts.append(text[at : (at := at + sizes[len(parts) % len(sizes)])])
        stream.show(parts, final=final and at >= len(text))
        mirror.apply(patches := page.take_patches())
        sent += len(json.dumps(patches))
    return mirror.html().removeprefix("<div>").removesuffix("</div>"), sent


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14), st.lists(st.integers(1, 400), min_size=1))
def test_however_it_is_split_it_ends_like_one_render(fragments, sizes):
    text = "".join(fragments)
    assert streamed(text, sizes if len(text) < 300 else [*sizes, 300])[0] == whole(text)


@example(64, ["[a]: /b"], 1)  # a paragraph, which opens a group, until it turns out to be a definition
@given(st.integers(60, 64), st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14), st.integers(1, 40))
def test_blocks_far_into_an_answer_are_grouped_with_none_lost(count, fragments, size):
    text = "Earlier.\n\n" * count + "".join(fragments)
    blocks = [block.html() for block in parse(text)]
    far = f"<div class=anb-far>{''.join(blocks[64:])}</div>" if blocks[64:] else ""
    assert streamed(text, [size if len(text) < 900 else 300])[0] == "".join(blocks[:64]) + far


@pytest.mark.parametrize("shape", LONG)
def test_a_long_block_streams_whole_and_in_linear_bytes(shape):
    (_, small), (markup, large) = (streamed(LONG[shape](n), [200], final=False) for n in (200, 2000))
    assert large < small * 12
    drawn = words(markup).replace("a b ", "").replace(" ", "")
    assert drawn == words(whole(LONG[shape](2000))).replace("a b ", "").replace(" ", "")


def test_prices_and_brackets_read_as_written():
    markup = whole("From $5 to $12; area $r^2$; List<int>")
    assert words(markup) == r"From $5 to $12; area \(r^2\); List<int>"
    assert markup.count("anb-math") == 1


@pytest.mark.parametrize(
    "text",
    [
        "<script>x()</script> <img src=//a.invalid onerror=x()>",
        "[a](javascript:x()) [b](JaVa&#115;cript:x()) <data:text/html,x> [c](vbscript:x)",
        "![a](https://a.invalid/p.png) ![b](data:image/png;base64,AAAA)",
        r"$\href{javascript:x()}{a}$ $\style{background:url(//a.invalid)}{a}$",
        '```"><script>\n<script>\n```',
    ],
)
def test_what_the_model_wrote_stays_text(text):
    markup = whole(text).lower()
    for active in ("<script", "<img", 'href="java', 'href="data', 'href="vb', "anb-math"):
        assert active not in markup


def test_html_from_kernel_objects_fetches_nothing():
    dirty = '<style>p{}</style><img src="http://a.invalid"><p onclick=x style="background:url(//a);color:red">ok</p>'
    assert clean_html(dirty) == '<img><p style="color:red">ok</p>'
