import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.markdown_shapes import PROSE, SHAPES, sized
from support.mirror import Mirror, words

from agent_notebook._output.render import stream as stream_module
from agent_notebook._output.render.markdown import parse
from agent_notebook._output.render.maths import with_only_tex
from agent_notebook._output.render.page import Page
from agent_notebook._output.render.safe import clean_html
from agent_notebook._output.render.stream import MarkdownStream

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
    *("\\[", "\\]", "\\(", "\\)", "<br>", "- [x] ", "**结：**", "[" * 200),
    *("<b>", "😀", "\\", *(make(90) for make in LONG.values())),
]


def whole(text):
    return "".join(block.html for block in parse(text).blocks)


def streamed(text, sizes, *, final=True):
    page, mirror, parts, sent = Page(), Mirror(), [], 0
    page.put("t", "", "<div data-slot></div>")
    stream, at = MarkdownStream(page, "t"), 0
    while at < len(text):
        parts.append(text[at : (at := at + sizes[len(parts) % len(sizes)])])
        stream.show(parts, final=final and at >= len(text))
        mirror.apply(patches := page.take_patches())
        sent += len(json.dumps(patches))
    stream.show(parts, final=final)  # as the painter does, for text that it was too soon to draw
    mirror.apply(page.take_patches())
    return mirror.html().removeprefix("<div>").removesuffix("</div>"), sent


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14), st.lists(st.integers(1, 400), min_size=1))
def test_however_it_is_split_it_ends_like_one_render(fragments, sizes):
    text = "".join(fragments)
    assert streamed(text, sizes if len(text) < 300 else [*sizes, 300])[0] == whole(text)


@example(64, ["[a]: /b"], 1)
@given(st.integers(60, 64), st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=14), st.integers(1, 40))
def test_blocks_far_into_an_answer_are_grouped_with_none_lost(count, fragments, size):
    text = "Earlier.\n\n" * count + "".join(fragments)
    blocks = [block.html for block in parse(text).blocks]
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
    assert words(with_only_tex(markup)) == r"From $5 to $12; area \(r^2\); List<int>"
    assert markup.count("<math") == 1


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


def formulas(markup):
    return re.findall(r'mathjax_process">(.*?)</', markup, re.DOTALL)


def cells(text):
    rows = re.findall(r"<tr>(.*?)</tr>", with_only_tex(whole(text)), re.DOTALL)
    return [[words(cell) for cell in re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row, re.DOTALL)] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        *("Revenue ($M) and cost ($K)", "Price ($) and cost ($)", "$5-$10, or $5/$6", "US$5 or A$6", "5$ or 6$"),
        *("$5, or in Quebec 5$", "$HOME/$USER and $PATH:$PWD", "df$a+df$b", "$/kg and $/lb", "[$M] and [$K]"),
        *("Rated $$ rather than $$$", "From $$ to $$.", "价格$5，成本$3", "in $M, not k$", "$ 5 and $ 6", "$1,000."),
        *("From $.50 to ~$.75", "$.50-$.75", "From $-5 to ~$-3", "$5 to ~$.75"),
    ],
)
def test_money_stays_money(text):
    assert whole(text) == f"<p>{text}</p>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$12 per month ($n$ seats)", [r"\(n\)"]),
        ("**$5** or **$6**, `$a$`, $7 and `b$`", []),
        (r"$2x$, $[0,1)$, the $n$th, CO$_2$, $\pm$3", [r"\(2x\)", r"\([0,1)\)", r"\(n\)", r"\(_2\)", r"\(\pm\)"]),
        (r"$ \alpha $ and $\$5$", [r"\(\alpha\)", r"\(\$5\)"]),
        (r"\(a_1 + b_1\), \[ x \] and $$y$$", [r"\(a_1 + b_1\)", r"\[x\]", r"\[y\]"]),
        (r"See \[1\] and \[the note\]", []),
        ("So\n$$\na\n- b\n$$\nholds", ["\\[a\n- b\\]"]),
        ("So\r\n\\[\r\na\r\n=\r\nb \\\\[2pt]\r\n\\]", ["\\[a\n=\nb \\\\[2pt]\\]"]),
        ("So $$\na\n+ b\n$$ holds", ["\\[a\n+ b\\]"]),
        ("1. So\n   $$\n   a\n   - b\n   $$\n2. Next", ["\\[a\n- b\\]"]),
        ("> $$\n> a\n>\n> - b\n> $$", ["\\[a\n\n- b\\]"]),
        ("$$\n\nUnclosed words\n\n$$x$$", [r"\[x\]"]),
        ("So\n\\begin{align}\na\n- b\n\\end{align}\nholds", ["\\[\\begin{align}\na\n- b\n\\end{align}\\]"]),
        (r"So \begin{cases}a\end{cases}, `\begin{align}a\end{align}`", [r"\[\begin{cases}a\end{cases}\]"]),
        ("\\begin{align}\na\n\nWords \\begin{itemize}a\\end{itemize}", []),
        ("```\n$$\na\n$$\n```", []),
        (r"\(\href{a}{b}\) \[\def\a{b}\]", []),
    ],
)
def test_maths_is_found_live_and_saved(text, expected):
    assert formulas(whole(text)) == expected
    assert formulas(streamed(text + "\n\n" + "More. " * 9, [3], final=False)[0]) == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("| $P(A|B)$ | 0.42 |", [r"\(P(A|B)\)", "0.42"]),
        (r"| $P(A\|B)$ | 0.42 |", [r"\(P(A|B)\)", "0.42"]),
        (r"| \(|x|\) | `a | b` |", [r"\(|x|\)", "a | b"]),
        ("|$5|6$|", ["$5", "6$"]),
        ("| $5 | $6 | extra |", ["$5", "$6", "extra"]),
        ("| short |", ["short", ""]),
        ("|| b", ["", "b"]),
    ],
)
def test_no_cell_is_lost(row, expected):
    assert cells(f"| a | b |\n|---|--:|\n{row}")[1] == expected


def test_a_head_may_hold_a_bar_or_miss_the_rule():
    assert cells("| $|x|$ | b |\n|-|-|\n| 1 | 2 |") == [[r"\(|x|\)", "b"], ["1", "2"]]
    assert cells("| a | b | c |\n|-|-|\n| 1 | 2 | 3 |") == [["a", "b", "c"], ["1", "2", "3"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**结论：**销量上升。", "<strong>结论：</strong>销量"),
        ("これは**「重要」**です", "は<strong>「重要」</strong>で"),
        ("**50%**입니다 ~~旧。~~新", "<strong>50%</strong>입니다 <s>旧。</s>新"),
        ("**Total:**12", "<strong>Total:</strong>12"),
        ("| a |\n|-|\n| b<br>c<BR />d |", "b<br>\nc<br>\nd"),
        ("`<br>` <br onclick=x()> &lt;b&gt; \\*", "<code>&lt;br&gt;</code> &lt;br onclick=x()&gt; &lt;b&gt; *"),
        ("- [x] done", "☑</span> done"),
        ("1. [ ] open", "☐</span> open"),
        ("- [x](/a)", '<a href="/a"'),
        ("[a]\n\n[a]: /b", '<a href="/b"'),
        ("[Note]: unchecked", "[Note]: unchecked"),
        ("A[^1]\n\n[^1]: Estimated", "<p>A[^1]</p><p>[^1]: Estimated</p>"),
        ("```R\n# why\n```", "<span class=c># why</span></pre>"),
    ],
)
def test_what_models_write_is_drawn(text, expected):
    assert expected in whole(text)


@pytest.mark.parametrize("marker", ["> ", "- ", "1. ", "> - "])
def test_deep_nesting_drops_nothing(marker):
    assert words(whole(marker * 150 + "deep\n\nafter")).endswith("deep after")


@pytest.mark.parametrize(
    ("start", "unit", "sign"),
    [
        ("| a | b | c |\n|:-:|--:|--:|\n", "| **north** | 12 | 0.4 |\n", "<strong>"),
        ("| a | b | c |\n|:-:|--:|--:|\n", "| 2024 | 12 | 0.4 |\n", "<tr><td"),
        ("", "- store 12\n", "<li>"),
        ("", "- **Store 12**: up $x_1$ in `units`\n", "<code>"),
        ("", "See [the source](https://a.invalid/page). ", "href"),
    ],
)
def test_long_and_dense_answers_are_still_drawn_in_full(start, unit, sign):
    assert whole(start + unit * 2000).count(sign) == 2000


@pytest.mark.parametrize("name", SHAPES)
def test_no_shape_costs_much_more_than_prose_or_loses_text(name):
    text, prose = sized(*SHAPES[name]) + "\n\nZZ", sized("", PROSE)
    document = parse(text)
    markup = "".join(block.html for block in document.blocks)
    assert document.work / len(text) < 10 * parse(prose[:3000]).work / 3000
    assert len(markup) / len(text) < 10 * len(whole(prose[:3000])) / 3000
    shown = re.sub(r"<[^>]*>", "", markup)
    assert "ZZ" in shown
    assert shown.count("a") >= re.sub(r"```\w+|&amp;", "", text).count("a")


@pytest.mark.parametrize("name", ["'['", "'\\n'", "'$$ a\\n\\n'", "long heading", "one long item", "sparse table"])
def test_a_block_that_cannot_be_cut_is_not_parsed_again_for_each_delta(name, monkeypatch):
    work = []

    def counted(source):
        work.append((document := parse(source)).work)
        return document

    monkeypatch.setattr(stream_module, "parse", counted)
    streamed(sized("", PROSE, 15_000), [40])
    prose = sum(work)
    streamed(sized(*SHAPES[name], 15_000), [40])
    assert sum(work) - prose < 10 * prose


def test_text_that_was_too_costly_to_draw_at_once_is_drawn_at_the_next_pause():
    page, parts = Page(), []
    page.put("t", "", "<div data-slot></div>")
    stream = MarkdownStream(page, "t")
    for part in ("[a" * 400, " the end"):
        parts.append(part)
        stream.show(parts, final=False)
    assert "the end" not in page.html()
    stream.show(parts, final=False)
    assert "the end" in page.html()
