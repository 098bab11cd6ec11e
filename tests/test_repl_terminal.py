"""Drives the REPL through a pseudo-terminal, and reads its screen through a terminal emulator."""

import os

import numpy as np
import pexpect
import pyte
import pytest
from harness import DIDEROT

PROMPT, MORE = "diderot> ", "     ... "
UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"


class Terminal:
    """A REPL in the C locale, where libedit would not take UTF-8 by itself."""

    def __init__(self, folder, *arguments, **variables):
        inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        settings = {"TERM": "xterm", "LC_ALL": "C", "HOME": str(folder), "XDG_STATE_HOME": str(folder / "state")}
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.Stream(self.screen)
        environment = inherited | settings | variables
        self.child = pexpect.spawn(
            str(DIDEROT), ["repl", *arguments], cwd=folder, env=environment, encoding="utf-8", timeout=60
        )
        self.child.delaybeforesend = None
        self.type("", PROMPT)

    def type(self, keys, awaited):
        self.child.send(keys)
        self.child.expect_exact(awaited)
        self.stream.feed(self.child.before + self.child.after)

    def enter(self, keys, prompt=PROMPT):
        """The line above the next prompt."""
        self.type(keys + "\r", "\x1b[?2004l")
        self.type("", prompt)
        return self.line(1)

    def line(self, back=0):
        return self.screen.display[self.screen.cursor.y - back].rstrip()

    def leave(self):
        self.child.send(CTRL_D)
        self.child.expect(pexpect.EOF)
        assert self.child.wait() == 0


@pytest.fixture
def start(diderot):
    made = []

    def make(*arguments, **variables):
        made.append(Terminal(diderot.folder, *arguments, **variables))
        return made[-1]

    yield make
    for terminal in made:
        terminal.child.close(force=True)


def test_editing_utf8_and_several_lines(start):
    terminal = start()
    assert terminal.enter(f"[1, 2]×[3, 4]{LEFT * 6}\x7f•") == "real = 11"
    assert terminal.line(2) == "diderot> [1, 2]•[3, 4]"
    terminal.enter("function real cube (real θ) {", MORE)
    terminal.enter("\treturn θ^3;", MORE)
    assert terminal.enter("}") == "function real cube (real θ)"
    terminal.enter("cube(nope)")
    assert [terminal.line(2), terminal.line(1)] == ["    5 | cube(nope)", "      |      ^~~~"]
    assert terminal.enter("cube(2)") == "real = 8"
    terminal.leave()


def test_history_outlasts_sessions_that_overlap(diderot, start):
    first, second = start(), start()
    first.enter("|[3,", MORE)
    first.enter("4]|*π/π")
    second.enter("6*7")
    first.leave()
    second.leave()
    assert (diderot.folder / "state/diderot/history").stat().st_mode & 0o077 == 0
    third = start()
    assert third.enter(UP + UP) == "real = 5"
    assert third.enter(UP + UP) == "int = 42"
    third.leave()


def test_completion(diderot, start):
    (diderot.folder / "scans").mkdir()
    diderot.image("scans/head 1.nrrd", np.full((4, 4), 7, np.uint8))
    terminal = start()
    terminal.type(":lo\t", "ad ")
    terminal.type("sc\t", "ans/")
    terminal.type("\t", "nrrd")
    assert terminal.line() == "diderot> :load scans/head 1.nrrd"
    terminal.enter("")
    terminal.type("|\\nab\t", "∇")
    terminal.type("F|(cen\t", "tre")
    terminal.type(") + log\t", "log2")
    assert terminal.line().split() == ["log", "log10", "log2"]
    assert terminal.enter("2(8)") == "real = 3"
    terminal.type('size(load_image("scans/h\t', 'nrrd"')
    assert terminal.enter("))") == "int[2] = {4, 4}"
    terminal.leave()


@pytest.mark.parametrize("marks", [("\x1b[200~", "\x1b[201~"), ("", "")], ids=["bracketed", "plain"])
def test_pasting_a_program(start, marks):
    program = """#version 2.0\r\rreal base = 1\r\t+ 2;\t// three\rstrand S (int i)\r{\r\toutput real\tv = base*i;
\tupdate { stabilize; }\r}\rcreate_array { S(i) | i in 1..4 }"""
    terminal = start()
    terminal.type(program.join(marks) + "\r", "it computes")
    terminal.type("", PROMPT)
    terminal.enter(":run")
    assert terminal.enter("v") == "  an output of 4 strands, from 3 to 12"
    terminal.leave()


def test_ctrl_c_loses_nothing(start):
    terminal = start()
    terminal.enter("kept = 42")
    terminal.enter("kept = (1 +", MORE)
    terminal.type("2", "2")
    terminal.type(CTRL_C, PROMPT)
    assert terminal.enter("kept") == "kept : int = 42"

    terminal.type("kept = sum{ sum{ sin(i + j) | j in 1..1000000 } | i in 1..1000000 }\r", "\x1b[?2004l")
    terminal.type(CTRL_C, "interrupted")
    terminal.type("", PROMPT)
    assert terminal.enter("kept") == "kept : int = 42"

    terminal.enter("strand S (int i) { output int n = kept; update { n += 1; if (n == 0) n = 1; } }")
    terminal.enter("create_array { S(i) | i in 0..0 }")
    terminal.type(":run\r", "%")  # the progress bar
    terminal.type(CTRL_C, "paused")
    terminal.type("", PROMPT)
    assert terminal.line(1).endswith("1 active, 0 stable")
    assert terminal.enter("kept") == "kept : int = 42"
    terminal.leave()


@pytest.mark.parametrize(("claim", "slack"), [("truecolor", 4), ("", 50)])
def test_showing_in_colour(diderot, start, claim, slack):
    source = """#version 2.0
        strand S (int i, int j) { output vec3 rgb = [j/39.0, i/39.0, 0]; update { stabilize; } }
        create_array { S(i, j) | i in 0..39, j in 0..39 }
    """
    terminal = start(diderot.write(source), COLORTERM=claim)

    def pixels(caption_lines):
        bottom = terminal.screen.cursor.y - caption_lines
        cells = [[terminal.screen.buffer[y][x] for x in range(40)] for y in range(bottom - 20, bottom)]
        assert {cell.data for row in cells for cell in row} == {"▀"}
        rows = [[getattr(cell, half) for cell in row] for row in cells for half in ("fg", "bg")]
        return np.array([[list(bytes.fromhex(colour)) for colour in row] for row in rows])

    row, column = np.indices((40, 40))
    terminal.enter(":run")
    terminal.enter(":show")
    assert np.abs(pixels(1) - np.stack([column, row, 0 * row], -1) * 255 / 39).max() <= slack
    terminal.enter("field(2)[] height(p) = p[1]")
    terminal.enter(":show height range=-1..1")
    assert np.abs(pixels(2) - (255 * (39.5 - row) / 40)[..., None]).max() <= min(slack, 10)
    terminal.leave()
