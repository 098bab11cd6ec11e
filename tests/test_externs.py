"""How the commands treat extern functions, and sources that have no strand."""

import pytest
from harness import BUILD

LIBRARY = "#version 2.0\nfunction real twice(real x) = 2*x;\n"


def program(top, value="0", version=2):
    creation = "create_array { S(i) | i in 0..1 }" if version == 2 else "initially [ S(i) | i in 0..1 ];"
    strand = f"strand S(int i) {{ output real x = {value}; update {{ stabilize; }} }}"
    return f"#version {version}.0\n{top}\n{strand}\n{creation}\n"


@pytest.mark.parametrize("version", [1, 2])
def test_extern_is_no_reserved_word(diderot, version):
    top = "real extern = 1; extern function real f(real extern); function real g(real y) = extern*y;"
    diderot.check(program(top, "f(g(extern))", version))


@pytest.mark.parametrize(
    ("top", "value", "message"),
    [
        ("extern function real f(real x) = x;", "0", "has no body"),
        ("extern function real f(string s);", "0", "not string"),
        ("extern function real[] f(real x);", "0", "not real[]"),
        ("extern function real f(field(2)[] F);", "0", "not field(2)[]"),
        ("extern function real f<dim d>(tensor[d] v);", "0", "cannot be generic"),
        ("extern function real f(tensor[16,16] m);", "0", "256 scalars"),
        ("extern function real f(real x); const real c = f(1);", "c", "constant"),
        ("extern function real f(real x); field(1)[] F(p) = f(2*p);", "∇F(i)", "through the extern function 'f'"),
        ("extern function real f(real x); field(1)[] F(p) = p;", "∇(f(F))(i)", "through the extern function 'f'"),
    ],
)
def test_mistakes(diderot, top, value, message):
    assert message in diderot.check(program(top, value), status=1).stderr


def test_a_call_that_does_not_vary_is_a_constant_factor(diderot):
    diderot.check(program("extern function real f(real x); field(1)[] F(p) = f(2)*p;", "∇F(i)"))


def test_the_command_provides_no_function(diderot):
    stderr = diderot.run(program("extern function real f(real x);", "f(1)"), status=1).stderr
    assert "test.diderot:2:22: error: the host has not provided the extern function 'f'" in stderr


def test_a_library_can_be_checked_but_not_run(diderot):
    diderot.check(LIBRARY)
    assert "has no strand" in diderot.run(LIBRARY, status=1).stderr
    assert "expected a strand" in diderot.check("#version 2.0\nreal x = 1;\n", status=1).stderr
    diderot.write(LIBRARY, "library.diderot")
    compiler = BUILD / "src/cli/diderotc"
    assert "has no strand" in diderot.command("--exec", "library.diderot", executable=compiler, status=1).stderr
