"""Seeds for frontend.c: the conformance suite, the examples, and lone expressions."""

from .programs import programs, words
from .runner import Target

EXPRESSIONS = ["∇F•v", "evals(∇⊗∇F)[0]", "|∇×(F*v)|^2", "lerp(F, compose(F, ∇F), 0.5)", "[F, sin(F)]⊗v"]


def seeds(_):
    return programs(with_errors=True) + [expression.encode() for expression in EXPRESSIONS]


TARGET = Target(seeds, words(), longest=8192, quick_runs=1000, allocation_mb=512)
