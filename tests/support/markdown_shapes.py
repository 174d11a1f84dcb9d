"""Markdown that is costly to draw, by name. Each shape is a start and a unit that is repeated."""

PROSE = (
    "## Sales\n\nRevenue rose by **12%** in the north, where `units` grew faster than prices did. The south was flat, "
    "and the *two* new stores have not yet had a full quarter.\n\n- Returns fell again\n- Stock is low in one store\n\n"
)
UNITS = [
    *("$$ a\n\n", "$$\n\n", "$$\n", "$", "$a ", "$a$ ", "$$a$$\n", "\\(", "\\[\n", "\\[ a\n\n", "\\", "a $$ x=\n"),
    *("\\begin{array}", "\\begin{array}\n", "$x^{x^{x}}$ ", "http://a ", "http://a(", "http://", "**a:**\n"),
    *("[", "]", "![", "[a](", "[a](<", '[a](b "', "[ (](", "[a]", "[a](b) ", "[[a]]", "[a]: b\n", "[a\n", "<", "<a:b>"),
    *("*", "*a ", "*a* ", "**a*", "_a ", "a_ *", "~~a", "**结：**", "`", "`a", "` `` ", "&", "&amp;", "<br>", "\x01"),
    *(
        ">",
        "> ",
        ">\n",
        "> a\nb\n",
        "> ```\na\n",
        "- ",
        "1. ",
        "-\n",
        "- a\n",
        "- [x]\n",
        "- > ",
        "- a\n\n",
        "> - > - a\n",
    ),
    *("\n", " ", "a\n", "a\n\n", "#\n", "---\n", "a\n=\n", "```\n", "    a\n", "|", "a|b\n-|-\n\n", "```c\n;\n```\n"),
]
SHAPES = {repr(unit): ("", unit) for unit in UNITS} | {
    "long reference": (f"[a]: https://a.invalid/{'x' * 8000}\n\n", "[a] "),
    "long reference, many paragraphs": (f"[a]: https://a.invalid/{'x' * 900}\n\n", "[a]\n\n"),
    "long addresses": ("", "[a](" + "x" * 900),
    "long heading": ("# ", "a *b* "),
    "one long item": ("- a\n", "  - b\n"),
    "staircase": ("".join(f"{'  ' * n}- a\n" for n in range(90)), "b\n"),
    "lazy quote": (">" * 19 + " a\n", "b\n"),
    "sparse table": ("|a" * 1500 + "|\n" + "|:-:" * 1500 + "|\n", "|b\n"),
    "empty cells": ("|a|\n|-|\n", "|" * 50 + "\n"),
    "dense table": ("|a" * 9 + "|\n" + "|:-:" * 9 + "|\n", "|1" * 9 + "|\n"),
    "one long row": ("|a|\n|-|\n", "|$a"),
    "many languages": ("".join(f"```x{n}\na\n```\n" for n in range(600)), "a "),
    **{
        f"{language} {unit!r}": ("", f"```{language}\n{unit * (6000 // len(unit))}\n```\n")
        for language in ("python", "c", "java", "js", "html", "bash")
        for unit in ("a \n", "/*\n", "$(\n", "<!--\n", " ", "?\n")
    },
}


def sized(start, unit, size=30_000):
    return start + unit * max((size - len(start)) // len(unit), 1)
