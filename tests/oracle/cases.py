"""From a seed to a program, its engine options and its expected results; and what they should cover."""

import itertools
import platform
import random
from collections import Counter
from dataclasses import dataclass

from .calculus import ASCII, HIGHEST_ORDER, derivatives
from .convolution import BORDERS, KERNELS
from .expressions import for_tensors
from .images import ORIENTATIONS, SAMPLE_TYPES
from .marching import Marching
from .overloads import OVERLOADS, REDUCTIONS, SHAPES, feature
from .programs import ControlFlow, Corners, Derivatives, Interacting, Program, Values
from .reals import MACHINE, Real, UnsuitableError
from .syntax import FieldType, is_tensor
from .tensors import flattened

FAMILIES = {Derivatives: 40, Values: 14, Corners: 6, ControlFlow: 22, Interacting: 11, Marching: 7}
FUEL = 120_000
LONGEST_SOURCE = 3500
CONSTRUCTS = """
dialect 1, dialect 2, var, const, input, nan, inf, ∞, identity, zeros[], nan[], int as real, conditional, &&, ||,
random, subscript[], subscript{}, .., comprehension, function, lifted function, field parameter, formula field,
local field, retyped kernel, size, inside, ⊛, convolve, ∘, compose, +=, -=, *=, /=, %=, if, foreach, print,
late initialization, return, continue, stabilize, die, new, initialize, start method, stabilize method,
global initialize, global start, global update, global stabilize, global die, S.all, S.active, S.stable, numActive,
numStable, numStrands, sphere in 1-D, sphere in 2-D, sphere in 3-D, sphere about a point, load, load_sequence,
empty sequence, threshold on a value, threshold on a gradient, running maximum
"""


@dataclass
class Case:
    seed: int
    program: Program
    options: list
    outputs: dict
    printed: list
    redraws: Counter


def require_sharp(values, coarsest):
    """Refuses results whose error bound is so wide that agreeing with them would say little."""
    for x in flattened(values):
        if type(x) is Real and x.tolerance > coarsest * max(1, abs(x.value)):
            raise UnsuitableError("rounding errors grow too much")


def draw_options(rng, double, long_int):
    options = ["--double"] * double + ["--long-int"] * long_int + [f"--threads={rng.choice([1, 1, 2, 3])}"]
    options += rng.choice([[], [], ["--lanes=1"], ["--lanes=4"], ["--lanes=8"], ["--lanes=16"]])
    return options + ["--cpu=x86-64-v2"] * (rng.random() < 0.2 and platform.machine() == "x86_64")


def draw(seed, families=FAMILIES):
    """Draws programs until one has a well-defined answer. The engine has no part in this."""
    rng = random.Random(seed)
    double, long_int, dialect = rng.random() < 0.5, rng.random() < 0.3, rng.choice([1, 2])
    options = draw_options(rng, double, long_int)
    family = rng.choices(list(families), families.values())[0]
    MACHINE.epsilon = 2.0**-52 if double else 2.0**-23
    MACHINE.largest_int = 2**63 - 1 if long_int else 2**31 - 1
    most_samples = 6000 if rng.random() < 0.08 else 700  # Wide probes are slow to compile, so they are rare.
    redraws = Counter()
    while True:
        MACHINE.fuel = FUEL
        try:
            program = family(rng, dialect)
            if len(program.source()) > LONGEST_SOURCE or program.samples_read > most_samples:
                raise UnsuitableError("too much work")
            outputs, printed = program.evaluate()
            require_sharp([printed, *outputs.values()], 1e-8 if double else 1e-2)
            return Case(seed, program, options, outputs, printed, redraws)
        except UnsuitableError as reason:
            redraws[str(reason)] += 1


def call_features(overload):
    choices = [[t, FieldType(0, 0, t)] if overload.lifts and is_tensor(t) else [t] for t in overload.parameters]
    for types in itertools.product(*choices):
        if for_tensors(overload) or types != overload.parameters:
            yield from (feature(overload, name, types) for name in overload.names)


def all_features():
    """Every overload of the language under each spelling, lifted in each way, and every other construct."""
    differentials = {(name, d) for d in HIGHEST_ORDER for shape in SHAPES for name, _ in derivatives(d, shape)}
    return {
        *(name for overload in OVERLOADS for name in call_features(overload)),
        *(f"{spelling} in {d}-D" for name, d in differentials for spelling in (name, ASCII[name])),
        *(f"{name} of {type_ or 'real'}s" for type_, named in REDUCTIONS.items() for name in named),
        *KERNELS,
        *(f"{border}(image)" for border in BORDERS),
        *(f"{sample_type} samples" for sample_type in SAMPLE_TYPES),
        *(f"{orientation} grid" for orientation in ORIENTATIONS),
        *(f"{d}-D image" for d in HIGHEST_ORDER),
        *(construct.strip() for construct in CONSTRUCTS.split(",")),
    }
