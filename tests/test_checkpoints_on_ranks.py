"""A checkpoint from any number of ranks resumes on any other."""

import os
import signal
from pathlib import Path

import checkpoint_file as cf
import numpy as np
import pytest
from checkpoint_programs import (
    CHECKPOINT,
    COLONY,
    HAIL_COLLECTION,
    HAIL_GRID,
    assert_hail_is_right,
    colony_arguments,
    signal_while_printing,
    take_outputs,
    write_scattered_hail,
)
from mpi_jobs import MPIRUN, needs_mpi, on_ranks, own_words

pytestmark = needs_mpi
slow = pytest.mark.slow


def run_on(diderot, ranks, *arguments, status=0):
    if ranks == 1:
        return diderot.command("run", CHECKPOINT, *arguments, status=status)
    return on_ranks(diderot, ranks, "run", CHECKPOINT, *arguments, status=status)


@pytest.mark.parametrize("counts", [(3, 2), pytest.param((1, 4, 2, 1, 7), marks=slow)], ids=str)
def test_a_colony_moves_between_jobs(diderot, counts):
    arguments = [diderot.write(COLONY), *colony_arguments(diderot), "-s", 2]
    whole = diderot.command("run", *arguments)
    expected = take_outputs(diderot)
    limits = [2 * (n + 1) for n in range(len(counts) - 1)] + [0]
    parts = [run_on(diderot, ranks, *arguments, "-l", limit) for ranks, limit in zip(counts, limits, strict=True)]
    assert "".join(part.stdout for part in parts) == whole.stdout
    assert "".join(part.stderr for part in parts).count("was clamped") == 1
    assert take_outputs(diderot) == expected


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        pytest.param(HAIL_GRID, (3, 1), id="grid"),
        pytest.param(HAIL_COLLECTION, (2, 5), id="collection", marks=slow),
        pytest.param(HAIL_GRID, (4, 2), id="grid on more", marks=slow),
    ],
)
def test_scattered_strands_are_dealt_out_and_gathered_again(diderot, source, counts):
    write_scattered_hail(diderot, source)
    first = run_on(diderot, counts[0], diderot.write(source), "-l", 110)
    rest = run_on(diderot, counts[1], diderot.write(source))
    assert first.stdout + rest.stdout == assert_hail_is_right(rest, source)


MANY = """#version 2.0
strand S(int i) {
  output int n = i;
  update { n += 1; if (n - i == 1000 + i %% 700) { if (i %% 7 == 0) { print(i, "\\n"); } stabilize; } }
}
%s
create_array { S(i) | i in 0..79999 }"""


@slow
@pytest.mark.parametrize("block", ["", "update { }"], ids=["independent", "together"])
def test_pauses_and_many_blocks_change_nothing(diderot, block):
    source = diderot.write(MANY % block)
    first = run_on(diderot, 3, "--checkpoint-every=0.02", source, "-l", 1300)
    assert len(cf.split((diderot.folder / "run.checkpoint").read_bytes())) > 10
    rest = run_on(diderot, 2, "--checkpoint-every=0.01", source)
    ids = np.arange(80000)
    assert np.array_equal(rest.output("n"), ids + 1000 + ids % 700)
    assert (first.stdout + rest.stdout).split() == [str(i) for i in np.argsort(ids % 700, kind="stable") if i % 7 == 0]


def signal_last_rank(job, number):
    children = [
        int(word) for path in Path(f"/proc/{job.pid}/task").glob("*/children") for word in path.read_text().split()
    ]
    (last,) = (pid for pid in children if b"OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes())
    os.kill(last, number)


@slow
def test_a_signal_to_one_rank_saves_the_job(diderot):
    arguments = [diderot.write(COLONY.replace("30000", "300000")), *colony_arguments(diderot), "-talk", "5,9"]
    diderot.command("run", *arguments)
    expected = take_outputs(diderot)
    status, _, errors = signal_while_printing(
        diderot, [CHECKPOINT, *arguments], [("step 5", signal.SIGTERM)], [*MPIRUN, "-n", "3"], signal_last_rank
    )
    assert status != 0
    assert own_words(errors).count("interrupted; the same command resumes from run.checkpoint") == 1
    run_on(diderot, 2, *arguments)
    assert take_outputs(diderot) == expected


@slow
def test_damage_that_one_rank_finds_ends_the_job(diderot):
    write_scattered_hail(diderot, HAIL_GRID)
    data = (diderot.folder / "run.checkpoint").read_bytes()
    at = data.index(b"STRS", data.index(b"STRS") + 1) + 20
    (diderot.folder / "run.checkpoint").write_bytes(data[:at] + b"?" + data[at + 1 :])
    errors = own_words(run_on(diderot, 3, diderot.write(HAIL_GRID), status=1).stderr)
    assert errors.count("error:") == 1
    assert "cannot resume from run.checkpoint: it is damaged: a checksum is wrong" in errors
