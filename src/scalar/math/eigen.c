/* Eigensystems of symmetric matrices, in closed form.
 *
 * Programs follow eigenvectors, so the signs and the treatment of nearly equal eigenvalues are part of the language:
 * docs/math.md gives the procedure. This file computes the same thing with less work. */
#include "scalar/math/functions.h"

typedef struct {
    Ref at[3];
} Vector;

typedef struct {
    Ref xx, xy, xz, yy, yz, zz;
} Symmetric;

static double tolerance(const Math *m) { return 16 * machine_epsilon(m); }

void math_eigen2(const Math *m, const Ref *upper, Ref *results)
{
    Ref mean = times(m, add(m, upper[0], upper[2]), 0.5);
    Ref half_gap = times(m, sub(m, upper[0], upper[2]), 0.5), xy = upper[1];
    Ref radius_squared = muladd(m, half_gap, half_gap, mul(m, xy, xy));
    Ref distinct = above(m, radius_squared, tolerance(m) / 4);
    Ref radius = choose(m, distinct, square_root(m, radius_squared), number(m, 0));
    results[0] = add(m, mean, radius);
    results[1] = sub(m, mean, radius);

    /* The rows are (half_gap − radius, xy) and (xy, −half_gap − radius). They point the same way when xy < 0. */
    Ref x = sub(m, sub(m, half_gap, radius), magnitude(m, xy));
    Ref y = add(m, add(m, half_gap, radius), magnitude(m, xy));
    y = choose(m, below(m, xy, 0), negate(m, y), y);
    Ref scale = reciprocal(m, square_root(m, muladd(m, x, x, mul(m, y, y))));
    results[2] = results[5] = choose(m, distinct, mul(m, y, scale), number(m, 1));
    results[3] = choose(m, distinct, negate(m, mul(m, x, scale)), number(m, 0));
    results[4] = choose(m, distinct, mul(m, x, scale), number(m, 0));
}

/* a·b − c·d */
static Ref minor_of(const Math *m, Ref a, Ref b, Ref c, Ref d) { return muladd(m, a, b, negate(m, mul(m, c, d))); }

static Ref dot(const Math *m, Vector u, Vector v)
{
    return muladd(m, u.at[2], v.at[2], muladd(m, u.at[1], v.at[1], mul(m, u.at[0], v.at[0])));
}

static Vector cross(const Math *m, Vector u, Vector v)
{
    Vector w;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        w.at[i] = minor_of(m, u.at[j], v.at[k], u.at[k], v.at[j]);
    }
    return w;
}

static Vector scaled(const Math *m, Vector v, Ref factor)
{
    for (int i = 0; i < 3; i++)
        v.at[i] = mul(m, v.at[i], factor);
    return v;
}

/* u + factor·v */
static Vector add_scaled(const Math *m, Vector u, Ref factor, Vector v)
{
    for (int i = 0; i < 3; i++)
        u.at[i] = muladd(m, factor, v.at[i], u.at[i]);
    return u;
}

static Vector choose_vector(const Math *m, Ref test, Vector u, Vector v)
{
    for (int i = 0; i < 3; i++)
        u.at[i] = choose(m, test, u.at[i], v.at[i]);
    return u;
}

static Vector merge_vector(const Math *m, Ref branch, Vector u, Vector v)
{
    for (int i = 0; i < 3; i++)
        u.at[i] = scalar_merge(m->f, branch, u.at[i], v.at[i]);
    return u;
}

static Vector axis(const Math *m, int index)
{
    Vector v;
    for (int i = 0; i < 3; i++)
        v.at[i] = number(m, i == index);
    return v;
}

static Vector unit(const Math *m, Vector v) { return scaled(m, v, reciprocal(m, square_root(m, dot(m, v, v)))); }

static Ref sign_if(const Math *m, Ref positive) { return choose(m, positive, number(m, 1), number(m, -1)); }

/* u ⊕ v: adds v or −v, whichever points along u, and −v at a tie. */
static Vector reinforce(const Math *m, Vector u, Vector v)
{
    return add_scaled(m, u, sign_if(m, above(m, dot(m, u, v), 0)), v);
}

static Symmetric shifted(const Math *m, Symmetric a, Ref value)
{
    a.xx = sub(m, a.xx, value);
    a.yy = sub(m, a.yy, value);
    a.zz = sub(m, a.zz, value);
    return a;
}

static Vector row(Symmetric a, int index)
{
    const Vector rows[] = {{{a.xx, a.xy, a.xz}}, {{a.xy, a.yy, a.yz}}, {{a.xz, a.yz, a.zz}}};
    return rows[index];
}

/* Its rows are r1×r2, r2×r0 and r0×r1. */
static Symmetric cofactors(const Math *m, Symmetric a)
{
    Symmetric c;
    c.xx = minor_of(m, a.yy, a.zz, a.yz, a.yz);
    c.yy = minor_of(m, a.xx, a.zz, a.xz, a.xz);
    c.zz = minor_of(m, a.xx, a.yy, a.xy, a.xy);
    c.xy = minor_of(m, a.xy, negate(m, a.zz), a.xz, negate(m, a.yz));
    c.xz = minor_of(m, a.xz, negate(m, a.yy), a.xy, negate(m, a.yz));
    c.yz = minor_of(m, a.yz, negate(m, a.xx), a.xy, negate(m, a.xz));
    return c;
}

/* The eigenvector of a single eigenvalue: (r0×r1) ⊕ (r1×r2) ⊕ (r0×r2). */
static Vector line(const Math *m, Symmetric b, Ref value)
{
    Symmetric c = cofactors(m, shifted(m, b, value));
    Vector sum = reinforce(m, row(c, 2), row(c, 0));
    /* The cofactors hold −(r0×r2), so a tie adds. */
    return add_scaled(m, sum, sign_if(m, invert(m, below(m, dot(m, sum, row(c, 1)), 0))), row(c, 1));
}

/* Of the two eigenvectors of a double eigenvalue, the first or else the second. */
static Vector plane(const Math *m, Symmetric b, Ref value, Ref first)
{
    Symmetric a = shifted(m, b, value);
    Vector s = reinforce(m, reinforce(m, row(a, 0), row(a, 1)), row(a, 2));
    Ref x = s.at[0], y = s.at[1], z = s.at[2];
    Vector from_x = {{sub(m, y, z), negate(m, x), x}};
    Vector from_y = {{negate(m, y), sub(m, x, z), y}};
    Vector from_z = {{negate(m, z), z, sub(m, x, y)}};
    Ref y_wins = less(m, magnitude(m, x), magnitude(m, y));
    Ref z_wins = less(m, magnitude(m, choose(m, y_wins, y, x)), magnitude(m, z));
    Vector p = choose_vector(m, z_wins, from_z, choose_vector(m, y_wins, from_y, from_x));
    return choose_vector(m, first, p, cross(m, p, s));
}

/* The matrix is mean·I + scale·shape, where `shape` has trace 0 and norm √6, so that its eigenvalues are
 * 2·cos(θ + 2πk/3), with cos(3θ) half its determinant. */
typedef struct {
    Ref mean, scale, anisotropic;
    Symmetric shape;
} Deviation;

static Deviation deviation(const Math *m, const Ref *upper)
{
    Deviation d;
    Ref xx = upper[0], yy = upper[3], zz = upper[5];
    /* Differences keep the trace 0 even where the mean is large, and rounded. */
    Ref x_y = sub(m, xx, yy), y_z = sub(m, yy, zz), z_x = sub(m, zz, xx);
    Vector thrice_diagonal = {{sub(m, x_y, z_x), sub(m, y_z, x_y), sub(m, z_x, y_z)}};
    Vector diagonal = scaled(m, thrice_diagonal, number(m, 1.0 / 3));
    Vector gaps = {{x_y, y_z, z_x}}, off = {{upper[1], upper[2], upper[4]}};
    Ref variance = times_add(m, dot(m, gaps, gaps), 1.0 / 18, times(m, dot(m, off, off), 1.0 / 3));
    d.mean = sub(m, yy, diagonal.at[1]);
    d.anisotropic = above(m, variance, tolerance(m) * tolerance(m) / 6);
    d.scale = square_root(m, variance);
    Ref inverse = reciprocal(m, d.scale);
    diagonal = scaled(m, diagonal, inverse);
    off = scaled(m, off, inverse);
    d.shape = (Symmetric){diagonal.at[0], off.at[0], off.at[1], diagonal.at[1], off.at[2], diagonal.at[2]};
    return d;
}

/* The shape's eigenvalues: `far` is the one of greatest magnitude, and `near` the one at the other end. */
typedef struct {
    Ref far, middle, near;
    Ref far_is_first, distinct;
} Spectrum;

static Spectrum spectrum(const Math *m, const Deviation *d)
{
    Spectrum s;
    Ref determinant = dot(m, row(d->shape, 0), row(cofactors(m, d->shape), 0));
    s.far_is_first = both(m, d->anisotropic, above(m, determinant, 0));
    /* Negating the shape negates its eigenvalues, so solve for cos(3θ) ≥ 0, where cos θ is smooth. */
    Ref x = times(m, magnitude(m, determinant), 0.5);
    s.distinct = both(m, d->anisotropic, below(m, x, sqrt(1 - 216 * tolerance(m))));
    Ref start = number(m, sqrt(0.75));
    Ref cosine = muladd(m, x, math_shallow_polynomial(m, &m->constants->third_cos, x), start);
    Ref sine = muladd(m, x, math_shallow_polynomial(m, &m->constants->third_sin, x), start);
    sine = mul(m, sine, square_root(m, sub(m, number(m, 1), x)));
    /* A double eigenvalue comes from ∛x, and so close to 1 the tangent is as good. */
    cosine = choose(m, s.distinct, cosine, times_add(m, plus(m, x, -1), 1.0 / 3, number(m, 1)));
    sine = choose(m, s.distinct, sine, number(m, 0));
    Ref sign = sign_if(m, s.far_is_first);
    s.far = mul(m, cosine, add(m, sign, sign));
    s.middle = mul(m, sub(m, sine, cosine), sign);
    s.near = mul(m, add(m, sine, cosine), negate(m, sign));
    return s;
}

/* None of the vectors normalized here can be short, because the shape has a fixed size. */
static void eigenvectors(const Math *m, const Deviation *d, const Spectrum *s, Vector vectors[3])
{
    Vector far = line(m, d->shape, s->far), middle = line(m, d->shape, s->middle);
    Ref degenerate = scalar_if(m->f, invert(m, s->distinct));
    Vector degenerate_far = choose_vector(m, d->anisotropic, far, axis(m, 2));
    Vector in_plane = plane(m, d->shape, s->middle, s->far_is_first);
    Vector degenerate_middle = choose_vector(m, d->anisotropic, in_plane, axis(m, 1));
    scalar_end_if(m->f, degenerate);
    far = merge_vector(m, degenerate, degenerate_far, far);
    middle = merge_vector(m, degenerate, degenerate_middle, middle);

    /* Projecting before `far` has unit length lets the two normalizations overlap. */
    Ref overlap = negate(m, dot(m, middle, far));
    middle = unit(m, add_scaled(m, scaled(m, middle, dot(m, far, far)), overlap, far));
    far = unit(m, far);
    vectors[0] = choose_vector(m, s->far_is_first, far, cross(m, middle, far));
    vectors[1] = middle;
    vectors[2] = choose_vector(m, s->far_is_first, cross(m, far, middle), far);
}

void math_eigen3(const Math *m, const Ref *upper, Ref *results)
{
    Deviation d = deviation(m, upper);
    Spectrum s = spectrum(m, &d);
    Ref values[3] = {0, s.middle, 0};
    values[0] = choose(m, s.far_is_first, s.far, s.near);
    values[2] = choose(m, s.far_is_first, s.near, s.far);
    Vector vectors[3];
    eigenvectors(m, &d, &s, vectors);
    for (int i = 0; i < 3; i++) {
        results[i] = choose(m, d.anisotropic, muladd(m, d.scale, values[i], d.mean), d.mean);
        for (int j = 0; j < 3; j++)
            results[3 + 3 * i + j] = vectors[i].at[j];
    }
}
