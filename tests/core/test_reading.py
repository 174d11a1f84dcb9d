"""Formulas, links, labels and numbers, as a reader expects them."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from IPython.lib.pretty import pretty

from agent_notebook import Table
from agent_notebook._output.render.markdown import parse


def whole(text):
    return "".join(block.html for block in parse(text).blocks)


def drawn(tex):
    found = re.search(r'(?s)<math (alttext=".*</math>)', whole(rf"\({tex}\)"))
    return ElementTree.fromstring(f"<math {found[1]}") if found else None


@pytest.mark.parametrize(
    ("tex", "tag", "ink"),
    [
        (r"\frac{a}{b} < -1", "mfrac", "ab<−1"),
        (r"\begin{aligned}a&=b\\&=c\end{aligned}", "mtable", "a=b=c"),
        (r"\begin{align}a&=b\end{align}", "mtable", "a=b"),
        (r"\begin{pmatrix}1&2\\3&4\end{pmatrix}", "mtable", "(1234)"),
        (r"\begin{cases}1&\text{if}\end{cases}", "mtable", "{1if"),
        (r"\mathbb{R}^n \mathcal{N} \mathbb{1}", "msup", "ℝn𝒩𝟙"),
        (r"\text{a\_b\%<b>&lt;}", "mtext", "a_b%<b>&lt;"),
        (r"\arg\min_x 1{,}000", "munder", "argminx1,000"),
        (r"\boxed{\lim_{n\to\infty}\underbrace{a}_{b}}", "menclose", "limn→∞a⏟b"),
    ],
)
def test_tex_is_drawn_with_its_source_beside_it(tex, tag, ink):
    math = drawn(tex)
    assert ("".join(math.itertext()), math.get("alttext")) == (ink, tex)
    assert math.find(f".//{tag}") is not None


@pytest.mark.parametrize("tex", [r"\unknown{x}", r"\frac{a}", "x^", r"\cancel{x}", "{a", r"\left( a"])
def test_tex_that_cannot_be_drawn_shows_as_written(tex):
    assert whole(rf"\({tex}\)") == f"<p><span><code>{tex}</code></span></p>"


PIECES = [r"\text{<img src=x>}", r"\text{&#x3c;b&#x3e;}", r"\color{red}", r"\colorbox{red}{a}", r"\hspace{999em}", "x"]
PIECES += [r"\rule{99em}{99em}", r"\operatorname{<i>}", r'\hspace{" onclick="x}', r"\href{//a}{b}", "<", '"', "^2"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4))
def test_tex_adds_no_html_link_or_style(pieces):
    math = drawn("".join(pieces))
    assert not re.search("<(img|b|i|a)[ >]", whole(rf"\({''.join(pieces)}\)"))
    for element in [] if math is None else list(math.iter())[1:]:
        assert element.tag.startswith("m")
        assert not re.search("href|color|background|onclick|99|'style", str(element.attrib))


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://a.invalid/x?a=1&b=2.", ["https://a.invalid/x?a=1&amp;b=2"]),
        ("(http://a.invalid/x_(y)_z), 'https://b.invalid'!", ["http://a.invalid/x_(y)_z", "https://b.invalid"]),
        ("**https://a.invalid**: 见https://b.invalid。", ["https://a.invalid", "https://b.invalid"]),
        ("[https://a.invalid](https://b.invalid) <https://c.invalid>", ["https://b.invalid", "https://c.invalid"]),
        ('https://a.invalid"onclick="x', ["https://a.invalid"]),
        ("`https://a.invalid` ftp://a.invalid file:///a www.a.invalid df.info https://", []),
    ],
)
def test_a_bare_url_is_a_link(text, links):
    assert re.findall(r'<a href="(.*?)"', whole(text)) == links


def test_lines_with_labels_do_not_run_on_and_wrapped_prose_does():
    assert whole("**Name:** A\n**Size**: B\nand more\n**bold** words").count("<br>") == 1


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (194.15000000000003, "194.15"),
        (1 / 3, "0.333333"),
        (2.0, "2.0"),
        (1e-9 / 3, "3.33333e-10"),
        (2**60, str(2**60)),
    ],
)
def test_a_float_is_rounded_for_the_eye(value, shown):
    table = Table([{"x": value}])
    assert f">{shown}</td>" in table._repr_html_()
    assert pretty(table).splitlines()[1] == shown
