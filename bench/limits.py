"""How soon a program that is too large is refused."""

import resource
import subprocess
import sys

from measure import BUILD, ROOT, Bench, Failure, print_table, with_spread

MOST_SECONDS = 1
WRITE_PROGRAMS = """
import pathlib, large_programs
for name, make in large_programs.EXCESSIVE.items():
    pathlib.Path(name + ".diderot").write_text(make())
"""


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def refusals(bench: Bench) -> None:
    """The CPU time to refuse each of the tests' programs that would take minutes or gigabytes to compile."""
    folder = bench.scratch / "excessive"
    folder.mkdir()
    subprocess.run([sys.executable, "-c", WRITE_PROGRAMS], cwd=folder, env={"PYTHONPATH": ROOT / "tests"}, check=True)
    times: dict[str, list[float]] = {}
    for path in sorted(folder.iterdir()) * bench.repeat:
        began = children_seconds()
        done = subprocess.run([BUILD / "src/cli/diderot", "check", path], capture_output=True, check=False)
        times.setdefault(path.stem, []).append(children_seconds() - began)
        if done.returncode != 1 or b"the program is too large" not in done.stderr:
            raise Failure(f"{path.stem} was not refused for its size")
    print_table(["program", "ms"], [[name, with_spread(seconds, 1e3)] for name, seconds in times.items()])
    late = [name for name, seconds in times.items() if min(seconds) > MOST_SECONDS]
    if late:
        raise Failure(f"over {MOST_SECONDS} s: {', '.join(late)}")
