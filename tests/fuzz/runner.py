"""Runs one fuzzer, for a fixed number of inputs or for some CPU time."""

import importlib
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, SANITIZER_OPTIONS, Diderot

IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
RESIDENT_MB = 2048


@dataclass(frozen=True)
class Target:
    seeds: Callable[[Diderot], Iterable[bytes]]
    words: Sequence[str | bytes] = ()  # that mutations put in
    longest: int = 4096  # bytes in an input
    quick_runs: int = 2000  # in the tests, with the seeds
    quick_seeds: int | None = None  # a sample that stands for them there, if all would take long
    seconds_per_input: int = 25
    allocation_mb: int = 256  # a larger one is a finding


@dataclass
class Outcome:
    runs: int
    edges: int
    cpu_seconds: float
    finding: str | None  # the end of the log, and how to see it again


def find_targets():
    """By name: NAME for the `TARGET` of NAME.py, and NAME/READER for each of its `READERS`."""
    targets = {}
    for source in sorted(Path(__file__).parent.glob("*.c")):
        if source.with_suffix(".py").exists():
            module = importlib.import_module(f"{__package__}.{source.stem}")
            readers = {f"{source.stem}/{name}": target for name, target in getattr(module, "READERS", {}).items()}
            targets |= readers or {source.stem: module.TARGET}
    return targets


def write_seeds(target, folder, count=None):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = list(target.seeds(Diderot(Path(scratch))))
    if count:
        seeds = random.Random(1).sample(seeds, count)
    for number, seed in enumerate(seeds):
        (folder / f"{number:04}").write_bytes(seed)
    return len(seeds)


def write_dictionary(target, path):
    words = [word.encode() if isinstance(word, str) else word for word in target.words]
    path.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words))


def cpu_seconds_of(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def wait_for(process, cpu_seconds):
    """Return the CPU time that it took. libFuzzer's own limit is on the clock, which means little on a busy machine."""
    is_stopping = False
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | (os.WNOHANG if cpu_seconds else 0)):
        if not is_stopping and cpu_seconds_of(process) >= cpu_seconds:
            process.send_signal(signal.SIGUSR1)
            is_stopping = True
        time.sleep(0.2)
    return cpu_seconds_of(process)


def last_number(pattern, text):
    return int(["0", *re.findall(pattern, text, re.M)][-1])


def fuzz(name, target, home, cpu_seconds=None):
    """Without `cpu_seconds`, make the target's quick runs, which are seeded. `home` keeps the corpus and findings."""
    program, _, reader = name.partition("/")
    replay = [str(BUILD / "tests/fuzz" / program), *([f"--reader={reader}"] if reader else [])]
    replay += [f"-timeout={target.seconds_per_input}", f"-malloc_limit_mb={target.allocation_mb}"]
    seed_count = write_seeds(target, home / "seeds", None if cpu_seconds else target.quick_seeds)
    (home / "corpus").mkdir(exist_ok=True)
    flags = [f"-max_len={target.longest}", f"-rss_limit_mb={RESIDENT_MB}", f"-artifact_prefix={home}/"]
    flags += ["-print_final_stats=1", "-print_funcs=0", "-reload=0", "-len_control=0"]
    if target.words:
        write_dictionary(target, home / "dictionary")
        flags.append(f"-dict={home}/dictionary")
    if cpu_seconds:
        flags.append("-entropic_scale_per_exec_time=1")
    else:
        flags += ["-seed=1", f"-runs={target.quick_runs}", f"--sound-seeds={seed_count}"]

    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as scratch, (home / "log").open("w") as log:
        environment = os.environ | SANITIZER_OPTIONS | {"TMPDIR": scratch, "XDG_CACHE_HOME": scratch}
        command = [*replay, *flags, home / "corpus", home / "seeds"]
        with subprocess.Popen(
            command, cwd=scratch, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=log
        ) as process:
            spent = wait_for(process, cpu_seconds)

    text = (home / "log").read_text(errors="replace")
    finding = None
    if process.returncode != 0:
        inputs = re.findall(r"Test unit written to (.*)", text)[-1:]
        finding = re.split(r"^#\d+\t.*\n", text, flags=re.M)[-1] + f"To see it again: {shlex.join(replay + inputs)}"
    return Outcome(
        last_number(r"^stat::number_of_executed_units: *(\d+)", text), last_number(r" cov: (\d+)", text), spent, finding
    )
