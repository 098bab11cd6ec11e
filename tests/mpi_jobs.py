"""Starts the command as the ranks of an MPI job."""

import re
import shutil

import pytest
from harness import BUILD, DIDEROT, SANITIZER_OPTIONS, Diderot

needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and (BUILD / "src/mpi/diderot-mpi.so").exists()), reason="built without Open MPI"
)

# Naming the transports saves a search for network cards, and a failed job need not wait before it kills its ranks.
PARAMETERS = {"pml": "ob1", "btl": "self,vader", "osc": "sm", "odls_base_sigkill_timeout": "0"}
MPIRUN = [
    "mpirun",
    *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
    *(word for parameter in PARAMETERS.items() for word in ("--mca", *parameter)),
    *("-x", f"ASAN_OPTIONS={SANITIZER_OPTIONS['ASAN_OPTIONS']}:detect_leaks=0"),  # Open MPI has leaks of its own
]


def mpirun(diderot, *words, status=0):
    """`mpirun WORDS...`"""
    return diderot.command(*MPIRUN[1:], *words, executable=MPIRUN[0], status=status)


def on_ranks(diderot, ranks, *arguments, status=0):
    """`mpirun -n RANKS diderot ARGUMENTS...`"""
    return mpirun(diderot, "-n", ranks, DIDEROT, *arguments, status=status)


def own_words(stderr):
    """Without what mpirun says of a job that has failed: boxes, and lines that start with a bracket."""
    return re.sub(r"(?m)^\[.*\n", "", "".join(stderr.split("-" * 74 + "\n")[::2]))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def check_same_bytes(diderot, ranks, *arguments, options=(), status=0):
    """`diderot run ARGUMENTS...` says and writes the same on each number of ranks as alone. Returns the last result.

    Each runs in a copy of the folder, and the jobs get `options` too.
    """
    given = list(diderot.folder.iterdir())
    results = []
    for count in (1, *ranks):
        place = Diderot(diderot.folder / f"ranks-{count}")
        place.folder.mkdir()
        for path in given:
            (place.folder / path.name).symlink_to(path)
        if count == 1:
            alone = place.command("run", *arguments, status=status)
            continue
        results.append(job := on_ranks(place, count, "run", *options, *arguments, status=alone.returncode))
        assert job.stdout == alone.stdout
        assert own_words(job.stderr) == alone.stderr
        ours, theirs = files_in(job.folder), files_in(alone.folder)
        assert ours.keys() - {"stats.json"} == theirs.keys()
        assert [name for name in theirs if ours[name] != theirs[name]] == []
    return results[-1]
