"""What the engine adds to the language of the reference compiler, checked against mathematics."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

X, Y = 0.7, 0.4
COORDINATES = "field(2)[] X(p) = p[0]; field(2)[] Y(p) = p[1]; vec2 p = [0.7, 0.4];"


def program(declarations, expressions, count=1):
    outputs = "".join(f"output var out{n} = {expression};\n" for n, expression in enumerate(expressions))
    strand = f"strand S (int i) {{\n{outputs}update {{ stabilize; }} }}"
    return f"#version 2.0\n{declarations}\n{strand}\ncreate_array {{ S(i) | i in 0..{count - 1} }}\n"


def assert_values(diderot, declarations, expected):
    """`expected` maps expressions to their values."""
    result = diderot.run(program(declarations, expected), options=["--double"])
    for n, (expression, value) in enumerate(expected.items()):
        assert_allclose(result.output(f"out{n}").ravel(), np.ravel(value), rtol=1e-9, atol=1e-9, err_msg=expression)


def sampled(diderot, function, dim, size=10):
    """Declares `img`, which samples a function on a sheared grid around the origin."""
    affine = np.eye(dim + 1)
    affine[:dim, :dim] = 0.5 * np.eye(dim) + 0.1 * np.eye(dim, k=1)
    affine[:dim, dim] = -affine[:dim, :dim] @ np.full(dim, (size - 1) / 2)
    world = np.moveaxis(np.indices([size] * dim), 0, -1) @ affine[:dim, :dim].T + affine[:dim, dim]
    diderot.image("img.nrrd", function(*np.moveaxis(world, -1, 0)), dim, affine)
    return f'image({dim})[] img = load_image("img.nrrd");'


def test_lifted_builtins(diderot):
    bell = 2 / math.sqrt(math.pi) * math.exp(-X * X)
    expected = {
        "∇(pow(X, Y))(p)": [Y * X ** (Y - 1), X**Y * math.log(X)],
        "∇(pow(2, Y))(p)": [0, 2**Y * math.log(2)],
        "∇⊗∇(log(X*Y))(p)": [[-1 / X**2, 0], [0, -1 / Y**2]],
        "∇(log2(X) + log10(Y))(p)": [1 / (X * math.log(2)), 1 / (Y * math.log(10))],
        "∇(erf(X) - 2*erfc(X))(p)": [3 * bell, 0],
        "∇(atan2(Y, X))(p)": np.array([-Y, X]) / (X * X + Y * Y),
        "∇(min(X, Y) + 2*max(X, Y))(p)": [2, 1],
        "∇(lerp(1, X, Y))(p)": [Y, X - 1],
        "∇(lerp(0, 6, 1, X, 4))(p)": [2, 0],
        "∇⊗(clamp(0.5, 1, [X, Y]))(p)": [[1, 0], [0, 0]],
        "∇(clerp(Y, X, 2))(p)": [1, 0],
    }
    assert_values(diderot, COORDINATES, expected)


def test_lifted_user_function_follows_the_path_taken(diderot):
    function = "function real kink (real a, real b) { if (a < b) return sqrt(b - a); return a*a*b; }"
    slope = 0.5 / math.sqrt(X - Y)
    expected = {"∇(kink(X, Y))(p)": [2 * X * Y, X * X], "∇(kink(Y, X))(p)": [slope, -slope]}
    assert_values(diderot, COORDINATES + function, expected)


@pytest.mark.parametrize("dim", [2, 3])
def test_lifted_eigensystems_follow_perturbation_theory(diderot, dim):
    base, along_x, along_y = (m + m.T for m in np.random.default_rng(dim).normal(size=(3, dim, dim)).round(2))
    matrix = f"field(2)[{dim},{dim}] M = {base.tolist()} + X*{along_x.tolist()} + Y*{along_y.tolist()};"
    values, vectors = np.linalg.eigh(base + X * along_x + Y * along_y)
    values, vectors = values[::-1], vectors.T[::-1]
    expected = {}
    for i, v in enumerate(vectors):
        others = [(u, values[i] - values[j]) for j, u in enumerate(vectors) if j != i]
        turns = np.array([sum(u * (u @ m @ v) / gap for u, gap in others) for m in (along_x, along_y)]).T
        expected[f"∇(evals(M)[{i}])(p)"] = [v @ along_x @ v, v @ along_y @ v]
        # The product of a vector and its derivative does not depend on the sign.
        expected[f"evecs(M(p))[{i}] ⊗ ∇⊗(evecs(M)[{i}])(p)"] = np.multiply.outer(v, turns)
    assert_values(diderot, COORDINATES + matrix, expected)


def nest(depth):
    """Each level uses the one below three times, so as a tree it has 3^depth leaves."""
    levels = (f"field#4(2)[] F{n + 1} = sin(F{n})*cos(F{n}) + F{n}/2;" for n in range(depth))
    return "field#4(2)[] F0 = c4hexic ⊛ img;\n" + "\n".join(levels)


def test_deep_nest_has_the_derivatives_of_the_chain_rule(diderot):
    value, slope, bend = 0.3 * X + 0.2 * Y, 1, 0
    for _ in range(30):
        first, second = math.cos(2 * value) + 0.5, -2 * math.sin(2 * value)
        value, slope, bend = math.sin(2 * value) / 2 + value / 2, first * slope, second * slope**2 + first * bend
    image = sampled(diderot, lambda x, y: 0.3 * x + 0.2 * y, 2)
    expected = {"F30(p)": value, "∇F30(p)": slope * np.array([0.3, 0.2])}
    expected["∇⊗∇F30(p)"] = bend * np.outer([0.3, 0.2], [0.3, 0.2])
    assert_values(diderot, COORDINATES + image + nest(30), expected)


def test_code_grows_in_proportion_to_the_depth(diderot):
    image = sampled(diderot, lambda x, y: x + y, 2)

    def operations(depth):
        name = diderot.write(program(image + nest(depth), [f"∇⊗∇⊗∇F{depth}([0.1*i, 0])"]))
        return diderot.command("emit", "scalar", name).stdout.count("\n")

    assert operations(10) < operations(40) < 4.5 * operations(10) < 20_000


def test_var_takes_the_type_of_its_initializer(diderot):
    source = """#version 1.0
        var n = 7;
        strand S (int i) {
            output var total = [0, 0];
            update {
                var var = n/2;
                foreach (var v in {[1, 2], [3, 4]}) total += var*v;
                stabilize;
            }
        }
        initially [ S(i) | i in 0..0 ];"""
    assert diderot.run(source).output("total").tolist() == [[12, 18]]


def test_one_generic_function_serves_circles_and_spheres(diderot):
    declarations = """
        function real curvature<dim d> (field#2(d)[] F, tensor[d] p) = ∇•(normalize(∇F))(p)/(d - 1);
        function tensor[s] halve<shape s> (tensor[s] t) = t/2;
        field(2)[] disc(p) = p•p;
        field(3)[] ball(p) = p•p;"""
    expected = {"curvature(disc, [3, 4])": 1 / 5, "curvature(ball, [2, 3, 6])": 1 / 7}
    assert_values(diderot, declarations, expected | {"halve(3.0)": 1.5, "halve(identity[2])": np.eye(2) / 2})


def test_shape_variable_leaves_a_dimension_for_the_dim_after_it(diderot):
    function = "function tensor[s] apply<shape s, dim n> (tensor[s,n] t, tensor[n] v) = t•v;"
    assert_values(
        diderot, function, {"apply([1, 2], [3, 4])": 11, "apply([[1, 2], [0, 1], [1, 0]], [3, 4])": [11, 4, 3]}
    )


def test_four_dimensional_image_reproduces_a_cubic(diderot):
    image = sampled(diderot, lambda x, y, z, t: x * y * t + z * z - t**3, 4)
    x, y, z, t = 0.3, -0.2, 0.1, 0.4
    expected = {
        "F(p)": x * y * t + z * z - t**3,
        "∇F(p)": [y * t, x * t, 2 * z, x * y - 3 * t * t],
        "∇⊗∇F(p)[3,:]": [y, x, 0, -6 * t],
        "{inside(p, F), inside([0, 0, 0, 2], F)}": [1, 0],
    }
    assert_values(diderot, f"{image} field#4(4)[] F = c4hexic ⊛ img; vec4 p = {[x, y, z, t]};", expected)


def test_ascii_spellings_and_literals(diderot):
    declarations = sampled(diderot, lambda x, y: x * x * y, 2) + COORDINATES
    declarations += "var F = convolve(c4hexic, img); var V = [X*Y, X];"
    expected = {
        "grad(F)(p)": [2 * X * Y, X * X],
        "jacobian(V)(p)": [[Y, X], [1, 0]],
        "[div(V)(p), curl(V)(p)]": [Y, 1 - X],
        "compose(F, V)(p)": (X * Y) ** 2 * X,
        "dot([1, 2], [3, 4])": 11,
        "cross([1, 2, 3], [4, 5, 6])": [-3, 6, -3],
        "outer([1, 2], [3, 4])": [[3, 4], [6, 8]],
        "[abs(-3)/2, abs(-2.5), abs(-X)(p)]": [1, 2.5, X],
        "[1e-3, 2E5, .5, .25e1, pi]": [0.001, 200000, 0.5, 2.5, math.pi],
    }
    assert_values(diderot, declarations, expected)


def test_new_names_are_not_reserved(diderot):
    declarations = "real pi = 3; int grad = 4; function real dot (real a, real b) = a - b;"
    assert_values(diderot, declarations, {"dot(pi, grad)": -1})


@pytest.mark.parametrize(("options", "bits"), [([], 32), (["--long-int"], 64)])
def test_int_truncates_and_saturates(diderot, options, bits):
    source = program("real[] x = {2.9, -2.9, 1e30, -1e30, inf, nan};", ["int(x[i])"], 6)
    top = 2 ** (bits - 1) - 1
    assert diderot.run(source, options=options).output("out0").tolist() == [2, -2, top, -top - 1, top, 0]


def test_nearest_never_blends_labels(diderot):
    labels = np.array([7, 200, 3, 90], np.uint8)
    image = f'image(1)[] img = load_image("{diderot.image("labels.nrrd", labels)}");'
    found = diderot.run(program(image, ["(nearest ⊛ img)(i/4.0)"], 13)).output("out0")
    assert found.tolist() == labels[(np.arange(13) + 2) // 4].tolist()


def test_random_is_uniform_uncorrelated_and_repeatable(diderot):
    count = 20_000
    source = program("", ["random(i - 100)"], count)
    draws = diderot.run(source).output("out0")
    assert 0 <= draws.min() <= draws.max() < 1
    # Bounds that independent uniform draws break about once in a thousand tries.
    assert np.abs(np.sort(draws) - np.arange(count) / count).max() < 1.95 / math.sqrt(count)
    for lag in (1, 2, 256):
        assert abs(np.corrcoef(draws[:-lag], draws[lag:])[0, 1]) < 3.3 / math.sqrt(count)
    assert diderot.run(source, options=["--lanes=1", "--threads=1"]).output("out0").tolist() == draws.tolist()


def test_radial_basis_functions_differentiate(diderot):
    centres = np.random.default_rng(0).normal(size=(9, 2)).round(2)
    offsets = [X, Y] - centres
    bumps, distances = np.exp(-(offsets**2).sum(1)), np.hypot(*offsets.T)
    declarations = f"""{COORDINATES}
        input vec2[] centres = {{{str(centres.tolist())[1:-1]}}};
        field(2)[] F(p) = sum{{ exp(-(p - c)•(p - c)) | c in centres }};
        field(2)[] D(p) = min{{ |p - c| | c in centres }};
        field(2)[] P(p) = product{{ |p - c| | c in centres }};"""
    expected = {
        "F(p)": bumps.sum(),
        "∇F(p)": -2 * bumps @ offsets,
        "∇⊗∇F(p)": 4 * (offsets.T * bumps) @ offsets - 2 * bumps.sum() * np.eye(2),
        "∇D(p)": offsets[distances.argmin()] / distances.min(),
        "∇P(p)": distances.prod() * distances**-2 @ offsets,
    }
    assert_values(diderot, declarations, expected)
