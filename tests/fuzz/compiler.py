"""Seeds for compiler.c: the conformance cases that compile, and the examples."""

from .programs import programs, words
from .runner import Target

TARGET = Target(
    lambda _: programs(with_errors=False), words(), longest=8192, quick_runs=40, quick_seeds=12, seconds_per_input=120
)
