"""The fuzzers. NAME.c is what libFuzzer calls, and NAME.py has its seeds and limits."""
