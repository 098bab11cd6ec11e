"""Random well-typed programs, and their results worked out without the engine.

The evaluator (reals, jets, functions, tensors, images, fields, world) follows the definition of
the language: derivatives come from truncated Taylor series and probes from direct convolution.
The generator (syntax, overloads, expressions, statements, programs) pairs each piece of source
text with a closure that evaluates it. `python -m tests.oracle --help` tells how to run it.
"""
