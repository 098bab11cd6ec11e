"""Runs fuzzers one after another, each for some CPU time, which its readers share equally."""

import argparse
import sys
from collections import Counter

import run_all
from harness import BUILD, ROOT

from .runner import find_targets, fuzz


def parse_arguments(targets):
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__, epilog="names: " + " ".join(targets))
    parser.add_argument("--build", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("seconds", nargs="?", default="60", help="of CPU time for each fuzzer; 60 by default")
    parser.add_argument("names", nargs="*", help="a fuzzer, or one of its readers; by default all")
    arguments = parser.parse_args()
    if not arguments.seconds.isdigit():
        arguments.seconds, arguments.names = "60", [arguments.seconds, *arguments.names]
    for name in arguments.names:
        if name not in {*targets, *map(fuzzer_of, targets)}:
            parser.error(f"there is no fuzzer {name}; there are {', '.join(targets)}")
    return arguments


def fuzzer_of(name):
    return name.partition("/")[0]


def main():
    targets = find_targets()
    arguments = parse_arguments(targets)
    if arguments.build and not run_all.build(BUILD, run_all.SANITIZED):
        return 1
    names = [name for name in targets if not arguments.names or {name, fuzzer_of(name)} & set(arguments.names)]
    shares = Counter(map(fuzzer_of, names))
    findings = 0
    print(f"{'fuzzer':20} {'CPU, s':>8} {'runs':>12} {'edges':>8}  findings", flush=True)
    for name in names:
        seconds = max(int(arguments.seconds) / shares[fuzzer_of(name)], 1)
        outcome = fuzz(name, targets[name], ROOT / ".fuzz" / name, seconds)
        verdict = f"1\n{outcome.finding}\n" if outcome.finding else "0"
        print(f"{name:20} {outcome.cpu_seconds:8.0f} {outcome.runs:12,} {outcome.edges:8,}  {verdict}", flush=True)
        findings += bool(outcome.finding)
    return int(findings > 0)


if __name__ == "__main__":
    sys.exit(main())
