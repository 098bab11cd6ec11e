"""Derivatives of functions that loop and build dynamic sequences, against closed forms."""

import numpy as np
import pytest

POINTS = np.array([-3.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0])

PROGRAM = """#version 2.0
    real[] points = {-3.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0};
    function real f(real x) { %s }
    field#2(1)[] F(x) = f(x);
    strand S(real p) { output vec3 jet = [0, 0, 0]; update { jet = [F(p), ∇F(p), ∇(∇F)(p)]; stabilize; } }
    create_collection { S(p) | p in points }"""

# Each body, and the coefficients of its polynomial from the constant term on.
POLYNOMIALS = {
    "a loop's exponent is constant": (
        "real y = 1; real e = 2; foreach (int j in 0..1) { y += pow(x, e); e += 1; } return y;",
        [1, 0, 1, 1],
    ),
    "a loop's constant has an infinite slope": (
        "real y = x; real e = 0; foreach (int j in 0..1) { y += x*sqrt(e); e += 1; } return y;",
        [0, 2],
    ),
    "a sum of constants has an infinite slope": ("return x*sqrt(sum{0.0*real(j) | j in 0..1}) + x;", [0, 1]),
    "a variable starts to vary in a later round": (
        "real a = 0; real b = 0; real c = 0; foreach (int j in 0..2) { a = b*b; b = c; c = x; } return a;",
        [0, 0, 1],
    ),
    "a sequence of constants": ("real[] s = {0.5*real(i) | i in 0..3}; return s[2]*x;", [0, 1]),
    "a comprehension": ("real[] s = {x^i | i in 0..3}; return s[3] + 2*s[1] + real(length(s));", [4, 2, 0, 1]),
    "a sequence is read before it grows": (
        "real[] s = {1.0}; real y = 0; foreach (int i in 0..3) { y = s[i]; s = s @ (y*x); } return y;",
        [0, 0, 0, 1],
    ),
    "joined sequences of vectors": (
        """vec2[] s = {[x, 1]}; vec2[] t = [x*x, x] @ s; real y = 0;
           foreach (vec2 v in t @ s) { y += v[0]*v[1]; } return y;""",
        [0, 2, 0, 1],
    ),
    "a copy of a global sequence": ("real[] s = {p | p in points}; s = s @ (x*x); return s[7]*s[5];", [0, 0, 2]),
}


@pytest.mark.parametrize("lanes", [1, 8])
@pytest.mark.parametrize("case", POLYNOMIALS)
def test_a_function_has_the_derivatives_of_its_polynomial(diderot, case, lanes):
    body, coefficients = POLYNOMIALS[case]
    polynomial = np.polynomial.Polynomial(coefficients)
    expected = np.stack([polynomial.deriv(order)(POINTS) for order in range(3)], axis=-1)
    found = diderot.run(PROGRAM % body, options=[f"--lanes={lanes}"]).output("jet")
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)


def test_lanes_differentiate_the_sequences_of_their_own_branches(diderot):
    body = "real[] s = {2.0}; if (x > 0) s = (x*x*x) @ s; else if (x < -1) s = s @ x; return s[0]*s[length(s) - 1];"
    expected = [[2 * x**3, 6 * x**2, 12 * x] if x > 0 else [2 * x, 2, 0] if x < -1 else [4, 0, 0] for x in POINTS]
    np.testing.assert_allclose(diderot.run(PROGRAM % body).output("jet"), expected, rtol=1e-6)


def test_mixed_partials_pass_through_a_sequence(diderot):
    result = diderot.run("""#version 2.0
        function real f(vec2 p) {
            real[] s = {p[1]};
            foreach (int i in 0..1) { s = s @ (s[i]*p[0]); }
            return s[2]*s[0];
        }
        field#2(2)[] F(p) = f(p);
        strand S(int i) { output tensor[2,2] h = ∇⊗∇F([2, 3]); update { stabilize; } }
        create_array { S(i) | i in 0..0 }""")
    assert result.output("h").ravel().tolist() == [18, 24, 24, 8]  # of x²y²


def test_a_power_of_zero_does_not_change_with_its_exponent(diderot):
    found = diderot.run(PROGRAM % "return pow(0*x, 4 + x) + pow(|x|, 4 + x);").output("jet")
    assert found[POINTS == 0, :2].tolist() == [[0, 0]]


def test_extending_a_sequence_from_outside_is_refused(diderot):
    result = diderot.check(PROGRAM % "real[] s = points @ x; return s[7];", status=1)
    assert "copy that sequence with a comprehension" in result.stderr


def test_second_derivatives_through_a_loop_in_any_order(diderot):
    """The divergence asks for ∂₁ of one component only, so ∂₀∂₁ must first make its ∂₀."""
    source = """#version 2.0
    function vec2 f(real a) {
        vec2 v = [0, 0];
        foreach (int k in 1..2) { v += [a*a, a*a*a]; }
        return v;
    }
    field(2)[] X(p) = p[0]*p[1];
    strand S(int i) { output vec2 g = ∇∇•(f(X))([2, 3]); update { stabilize; } }
    create_array { S(i) | i in 0..0 }
    """
    # f = 2(x²y², x³y³), whose divergence is 4xy² + 6x³y².
    assert diderot.run(source).output("g").tolist() == [[4 * 9 + 18 * 4 * 9, 8 * 2 * 3 + 12 * 8 * 3]]
