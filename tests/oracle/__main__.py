"""Checks the engine on random programs: python -m tests.oracle --count 1000 --jobs 2"""

import argparse
import functools
import multiprocessing
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from .cases import FAMILIES, all_features, draw
from .engine import DisagreementError, check_against_oracle, check_same_bits, command, write_files

FAMILY_NAMES = {family.__name__.lower(): family for family in FAMILIES}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.oracle", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed (0)")
    parser.add_argument("--count", type=int, default=200, help="how many seeds to try, in order (200)")
    parser.add_argument("--jobs", type=int, default=1, help="how many to try at once (1)")
    parser.add_argument("--family", choices=FAMILY_NAMES, help="draw only this kind of program")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more engine options: --flags=--lanes=4")
    parser.add_argument("--same-bits", action="store_true", help="check instead that --flags changes no bit of output")
    parser.add_argument("--max-failures", type=int, default=10, help="stop after this many (10)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the files of each failing seed to DIR/SEED")
    arguments = parser.parse_args()
    if arguments.same_bits and not arguments.flags:
        parser.error("--same-bits needs --flags")
    return arguments


def try_seed(arguments, seed):
    """Returns the features covered, the reasons for redrawing, and the report of a failure or None."""
    case = draw(seed, {FAMILY_NAMES[arguments.family]: 1} if arguments.family else FAMILIES)
    check, report = check_same_bits if arguments.same_bits else check_against_oracle, None
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(case, Path(folder), arguments.flags)
        except DisagreementError as error:
            report = f"seed {seed}: {error}\n{shlex.join(command(case, arguments.flags))}\n{case.program.source()}"
    if report and arguments.keep:
        (arguments.keep / str(seed)).mkdir(parents=True, exist_ok=True)
        write_files(case, arguments.keep / str(seed))
    return case.program.features, case.redraws, report


def main():
    arguments = parse_arguments()
    covered, redraws, tried, failures = set(), Counter(), 0, 0
    seeds = range(arguments.seed, arguments.seed + arguments.count)
    with multiprocessing.Pool(arguments.jobs) as pool:
        for features, reasons, report in pool.imap(functools.partial(try_seed, arguments), seeds):
            tried += 1
            covered |= features
            redraws += reasons
            if report:
                print(report, flush=True)
                failures += 1
                if failures == arguments.max_failures:
                    break
    wanted = all_features()
    print(f"{tried - failures} of {tried} programs agree")
    print(f"{redraws.total()} were redrawn:", "; ".join(f"{n} {reason}" for reason, n in redraws.most_common()))
    print(f"{len(wanted & covered)} of {len(wanted)} overloads and constructs are covered")
    if wanted - covered:
        print("not covered:", "; ".join(sorted(wanted - covered)))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
