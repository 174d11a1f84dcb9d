"""What a call prints and displays, as its row shows it."""

import random
import re

import pandas as pd
import pytest
from tqdm import tqdm

from agent_notebook._core.transcript import Call, Output
from agent_notebook._hosts.capture import Capture
from agent_notebook._hosts.execution import Execution
from agent_notebook._hosts.script import ScriptHost
from agent_notebook._output.render.call_outputs import figures_html, result_html
from agent_notebook._output.render.safe import clean_html
from agent_notebook._output.render.terminal_text import TerminalText, as_in_terminal


def call_with(outputs):
    return Call("id", "python", status="done", outputs=outputs, ran=True)


def capture_of(code):
    execution = Execution(ScriptHost())
    execution.run_code(code, {"__name__": "__main__", "tqdm": tqdm}, lambda source: None)
    return execution.capture


@pytest.mark.parametrize(
    ("printed", "left"),
    [
        ("10%\r50%\r100%\ndone", "100%\ndone"),
        ("a\r\nb\r", "a\nb"),
        ("long line\rnew", "newg line"),
        ("long line\r\x1b[Knew", "new"),
        ("\x1b[31m1/3\x1b[0m\b\b\b3/3", "3/3"),
        ("outer 1\n\rinner 1\x1b[A\router 2\n\rinner 2", "outer 2\ninner 2"),
    ],
)
def test_text_reads_as_a_terminal_leaves_it_also_from_a_record(printed, left):
    assert result_html(call_with([Output(printed)])) == f'<pre class="anb-result">{left}</pre>'


def test_text_reads_the_same_however_it_is_split():
    chance = random.Random(4)
    for _ in range(100):
        pieces = chance.choices(["ab", "c", "\r", "\n", "\n", "\b", "\x1b[K", "\x1b[A"], k=300)
        terminal = TerminalText()
        assert "".join(map(terminal.write, pieces)) + str(terminal) == as_in_terminal("".join(pieces))


def test_a_long_progress_bar_is_one_line_and_a_replay_compares_what_it_did():
    [bar] = capture_of("for _ in tqdm(range(2000), mininterval=0, miniters=1): pass").outputs()
    assert re.fullmatch(r"100%.*2000/2000[^\n]*\n", bar.words)
    [counter] = capture_of("print('1', end='\\r'); print('2')").outputs()
    assert (counter.words, counter.text) == ("2\n", "1\r2\n")


def test_a_displayed_frame_and_any_styler_are_in_view_and_a_last_frame_is_not():
    frame = pd.DataFrame({"a": [1]})
    for value, is_displayed, in_view in [(frame, True, True), (frame, False, False), (frame.style, False, True)]:
        capture, bundle = Capture(has_page=True), {"text/plain": repr(value), "text/html": value._repr_html_()}
        if is_displayed:
            capture.take_message({"msg_type": "display_data", "content": {"data": bundle}})
        else:
            capture.display(bundle)
        call = call_with(capture.outputs())
        assert ("<table" in figures_html(call), "<table" in result_html(call)) == (in_view, not in_view)


def test_a_styler_keeps_its_colours_and_nothing_else():
    frame = pd.DataFrame({"n": [1, 4], "text": ["<NA> <b>x</b>", "<style>body{color:red}</style>"]})
    hostile = "color: rgb(1, 2, 3); position: fixed; background: url(x.png); background: u\\72l(x.png)"
    styler = frame.style.bar("n", color="teal").highlight_max("n", color="gold").map(lambda _: hostile, subset="text")
    styler.set_table_styles([{"selector": "td, body", "props": "color: pink"}])
    cleaned = clean_html(styler.to_html())
    assert cleaned.count("linear-gradient(90deg, teal") == cleaned.count("rgb(1, 2, 3)") == 2
    assert cleaned.count("gold") == 1
    assert "&lt;NA&gt; &lt;b&gt;x&lt;/b&gt;" in cleaned
    assert not re.search(r"x\.png|fixed|pink|<style|id=", cleaned)
    assert clean_html(cleaned) == cleaned


def test_subprocesses_print_in_their_place_and_keep_their_own_streams():
    code = """import os, subprocess, sys
print('a')
status = os.system('echo b; exit 3')
print('c', os.waitstatus_to_exitcode(status))
subprocess.run('echo d >&2', shell=True)
subprocess.run(['echo', 'e'], stdout=sys.stdout)
print(subprocess.check_output(['echo', 'f']))"""
    [output] = capture_of(code).outputs()
    assert (output.words, output.text) == ("a\nb\nc 3\nd\ne\nb'f\\n'\n", "a\nc 3\nb'f\\n'\n")


def test_what_threads_print_compares_the_same_in_any_order():
    code = """from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda n: print('row', n), {}))"""
    for count in (50, 5000):
        up, down, other = (
            capture_of(code.format(rows)).unordered()
            for rows in (range(count), range(count)[::-1], range(1, count + 1))
        )
        assert up == down != other
