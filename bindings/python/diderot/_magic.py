"""The %%diderot cell magic."""

import re
from typing import Any

from ._errors import ArgumentError
from ._program import compile

_LINE = re.compile(
    r"\s*(?P<flags>(?:--\S+\s*)*)(?P<name>[^\W\d]\w*(?![\w=]|\s*=))?\s*(?P<later>(?:--\S+\s*)*)(?P<inputs>.*)",
    re.DOTALL,
)


def _read_flags(words: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for word in words:
        name, has_value, value = word[2:].partition("=")
        if name == "const":
            constant, _, text = value.partition("=")
            options.setdefault("const", {})[constant] = text
        else:
            options[name] = value if has_value else True
    return options


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext diderot` calls this."""
    from IPython.core.magic import no_var_expand

    def diderot(line: str, cell: str) -> Any:
        """Compiles the cell as a Diderot program, runs it, and shows its outputs.

        %%diderot [--interact] [--no-run] [--OPTION[=VALUE]...] [NAME] [INPUT=EXPRESSION, ...]

        NAME becomes a variable that holds the program. The inputs are the Python arguments of `Program.run`, or with
        --interact those of `Program.interact`. Other options, such as --double, are those of `diderot.compile`.
        """
        parts = _LINE.fullmatch(line)
        assert parts
        options = _read_flags(parts["flags"].split() + parts["later"].split())
        interacts, runs = options.pop("interact", False), not options.pop("no-run", False)
        try:
            arguments = shell.ev(f"(lambda **arguments: arguments)({parts['inputs']}\n)")
        except SyntaxError:
            usage = "%%diderot [--OPTION...] [NAME] [INPUT=EXPRESSION, ...]"
            advice = "inputs are Python's arguments, with commas between them, as in vol='head.nii', iso=40"
            raise ArgumentError(f"expected {usage}, found '{line.strip()}'; {advice}") from None
        # The blank line stands for the magic's own, so that messages count lines as the editor does.
        program = compile("\n" + cell, parts["name"] or "cell", options=options)
        if parts["name"]:
            shell.user_ns[parts["name"]] = program
        if interacts:
            return program.interact(**arguments)
        lacks_inputs = any(about.default_text is None for about in program.inputs.values()) and not arguments
        return program.run(**arguments) if runs and not (parts["name"] and lacks_inputs) else program

    shell.register_magic_function(no_var_expand(diderot), "cell", "diderot")
