"""`diderot run --watch`."""

import signal

import nrrd
import numpy as np
import pexpect
from harness import DIDEROT, read_nrrd

SOURCE = """#version 2.0
input int offset = 0;
strand S (int i) { output int out = offset + VALUE; update { stabilize; } }
start { print("started\\n"); }
create_array { S(i) | i in 0..0 }
"""


def test_each_save_runs_the_program(diderot):
    (diderot.folder / "real").mkdir()
    path, draft = diderot.folder / "real/a.diderot", diderot.folder / "real/draft"
    (diderot.folder / "link.diderot").symlink_to(path)
    path.write_text(SOURCE.replace("VALUE", "1"))
    arguments = ["run", "--threads=1", "--watch", "link.diderot", "-offset", "100"]
    with pexpect.spawn(str(DIDEROT), arguments, cwd=diderot.folder, encoding="utf-8", timeout=60) as child:

        def result(word="done in"):
            child.expect(f"{word}.*watching link.diderot")
            return read_nrrd(diderot.folder / "out.nrrd").item()

        assert result() == 101
        path.write_text(SOURCE.replace("VALUE", "2"))
        assert result() == 102
        path.write_text(SOURCE)
        assert result("undeclared variable 'VALUE'.*failed") == 102
        path.write_text(SOURCE.replace("VALUE", "3").replace("stabilize;", "out += 1;"))
        child.expect("started")
        draft.write_text(SOURCE.replace("VALUE", "4"))
        draft.rename(path)
        assert result() == 104
        child.sendintr()
        child.expect(pexpect.EOF)
    assert child.signalstatus == signal.SIGINT


def test_a_watched_run_takes_like(diderot):
    (diderot.folder / "a.diderot").write_text(SOURCE.replace("VALUE", "1"))
    scan = diderot.image("scan.nrrd", np.zeros(1, np.float32), affine=np.array([[2.0, 7], [0, 1]]))
    arguments = ["run", f"--like={scan}", "--watch", "a.diderot"]
    with pexpect.spawn(str(DIDEROT), arguments, cwd=diderot.folder, encoding="utf-8", timeout=60) as child:
        child.expect("done in")
    assert nrrd.read_header(str(diderot.folder / "out.nrrd"))["space origin"] == [7]


def test_watching_needs_a_file(diderot):
    assert "needs a program's file" in diderot.command("run", "--watch", "-", status=2).stderr
    assert "cannot read absent.diderot" in diderot.command("run", "--watch", "absent.diderot", status=1).stderr


def test_the_flag_comes_before_the_file(diderot):
    (diderot.folder / "a.diderot").write_text(SOURCE.replace("VALUE", "1"))
    assert "'--watch' must come before" in diderot.command("run", "a.diderot", "--watch", status=1).stderr
