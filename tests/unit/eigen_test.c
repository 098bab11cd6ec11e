/* The eigensolvers against the defining equations, and against the language's procedure followed to the letter. */
#include "folding.h"

typedef long double Exact;

typedef struct {
    Exact at[3];
} Vector;

/* A matrix of size 2 is padded with zeros. */
typedef struct {
    int size;
    Vector rows[3];
} Matrix;

typedef struct {
    Exact values[3];
    Vector vectors[3];
} System;

static Exact dot(Vector u, Vector v) { return u.at[0] * v.at[0] + u.at[1] * v.at[1] + u.at[2] * v.at[2]; }
static Exact length(Vector v) { return sqrtl(dot(v, v)); }
static Vector scaled(Vector v, Exact k) { return (Vector){{k * v.at[0], k * v.at[1], k * v.at[2]}}; }
static Vector unit(Vector v) { return scaled(v, 1 / length(v)); }

static Vector add_scaled(Vector u, Exact k, Vector v)
{
    return (Vector){{u.at[0] + k * v.at[0], u.at[1] + k * v.at[1], u.at[2] + k * v.at[2]}};
}

static Vector cross(Vector u, Vector v)
{
    const Exact *a = u.at, *b = v.at;
    return (Vector){{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}

static Vector reinforce(Vector u, Vector v) { return add_scaled(u, dot(u, v) > 0 ? 1 : -1, v); }
static Exact norm(Matrix m) { return length((Vector){{length(m.rows[0]), length(m.rows[1]), length(m.rows[2])}}); }
static Exact mean_of(Matrix m) { return (m.rows[0].at[0] + m.rows[1].at[1] + m.rows[2].at[2]) / m.size; }

static Matrix shifted(Matrix m, Exact value)
{
    for (int i = 0; i < m.size; i++)
        m.rows[i].at[i] -= value;
    return m;
}

static System isotropic(Exact mean) { return (System){{mean, mean, mean}, {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}}}; }

static System procedure2(Matrix m, Exact tolerance)
{
    Exact mean = mean_of(m), d = 4 * powl(m.rows[0].at[1], 2) + powl(m.rows[0].at[0] - m.rows[1].at[1], 2);
    if (d <= tolerance)
        return isotropic(mean);
    Exact w = sqrtl(d) / 2;
    Matrix a = shifted(m, mean + w);
    Vector e = unit(reinforce(a.rows[0], a.rows[1]));
    return (System){{mean + w, mean - w}, {{{e.at[1], -e.at[0]}}, e}};
}

static Vector line(Matrix b, Exact value)
{
    Matrix a = shifted(b, value);
    const Vector *r = a.rows;
    return reinforce(reinforce(cross(r[0], r[1]), cross(r[1], r[2])), cross(r[0], r[2]));
}

static void plane(Matrix b, Exact value, Vector pair[2])
{
    Matrix a = shifted(b, value);
    Vector s = reinforce(reinforce(a.rows[0], a.rows[1]), a.rows[2]);
    Exact x = s.at[0], y = s.at[1], z = s.at[2];
    const Vector choices[] = {{{y - z, -x, x}}, {{-y, x - z, y}}, {{-z, z, x - y}}};
    int largest = 0;
    for (int i = 1; i < 3; i++)
        largest = fabsl(s.at[i]) > fabsl(s.at[largest]) ? i : largest;
    pair[0] = choices[largest];
    pair[1] = cross(pair[0], s);
}

static System raw_system(Matrix b, Exact tolerance)
{
    const Exact *x = b.rows[0].at, *y = b.rows[1].at, *z = b.rows[2].at;
    Exact q = (x[1] * x[1] + x[2] * x[2] + y[2] * y[2] - x[0] * y[1] - x[0] * z[2] - y[1] * z[2]) / 3;
    Exact r = dot(b.rows[0], cross(b.rows[1], b.rows[2])) / 2, d = q * q * q - r * r, u = cbrtl(r);
    System s = isotropic(0);
    if (d > tolerance) {
        Exact angle = atan2l(sqrtl(d), r) / 3, cosine = sqrtl(q) * cosl(angle), sine = sqrtl(3 * q) * sinl(angle);
        s = (System){{2 * cosine, sine - cosine, -sine - cosine}};
        for (int i = 0; i < 3; i++)
            s.vectors[i] = line(b, s.values[i]);
    } else if (r > tolerance) {
        s = (System){{2 * u, -u, -u}, {line(b, 2 * u)}};
        plane(b, -u, &s.vectors[1]);
    } else if (r < -tolerance) {
        s = (System){{-u, -u, 2 * u}, {[2] = line(b, 2 * u)}};
        plane(b, -u, &s.vectors[0]);
    }
    return s;
}

static System procedure3(Matrix m, Exact tolerance)
{
    Matrix b = shifted(m, mean_of(m));
    Exact c = norm(b) > tolerance ? norm(b) : 1;
    for (int i = 0; i < 3; i++)
        b.rows[i] = scaled(b.rows[i], 1 / c);
    System s = raw_system(b, tolerance);
    Vector *e = s.vectors;
    int far = fabsl(s.values[0]) > fabsl(s.values[2]) ? 0 : 2;
    e[far] = unit(e[far]);
    e[1] = unit(add_scaled(e[1], -dot(e[1], e[far]), e[far]));
    e[2 - far] = far == 0 ? cross(e[0], e[1]) : cross(e[1], e[2]);
    for (int i = 0; i < 3; i++)
        s.values[i] = mean_of(m) + c * s.values[i];
    return s;
}

static System solve(Target target, Matrix m)
{
    ScalarFunction *f = fresh_function(target);
    Ref upper[6] = {0}, results[12], *next = upper;
    for (int i = 0; i < m.size; i++)
        for (int j = i; j < m.size; j++)
            *next++ = scalar_number(f, target.real, (double)m.rows[i].at[j]);
    math_expand_eigen(f, m.size, upper, results);
    System s = isotropic(0);
    for (int i = 0; i < m.size; i++) {
        s.values[i] = folded(f, results[i]).real;
        for (int j = 0; j < m.size; j++)
            s.vectors[i].at[j] = folded(f, results[m.size * (i + 1) + j]).real;
    }
    return s;
}

/* Roots of the characteristic polynomial lose this factor of accuracy by being close, and their vectors its square. */
static Exact crowding(Matrix m, System s)
{
    Exact factor = 1;
    for (int i = 1; i < m.size; i++)
        if (s.values[i] != s.values[i - 1])
            factor = fmaxl(factor, norm(shifted(m, mean_of(m))) / (s.values[i - 1] - s.values[i]));
    return factor;
}

static void check_matrix(Target target, Matrix m)
{
    double eps = epsilon_of(target);
    System found = solve(target, m), expected = (m.size == 2 ? procedure2 : procedure3)(m, 16 * eps);
    Exact slack = crowding(m, expected), allowed = 8 * eps * slack;
    const Vector *e = found.vectors;
    for (int i = 0; i < m.size; i++) {
        CHECK(i == 0 || found.values[i - 1] >= found.values[i]);
        CHECK(fabsl(found.values[i] - expected.values[i]) <= allowed * norm(m));
        CHECK(length(add_scaled(e[i], -1, expected.vectors[i])) <= allowed * slack);
        Vector image = {{dot(m.rows[0], e[i]), dot(m.rows[1], e[i]), dot(m.rows[2], e[i])}};
        CHECK(length(add_scaled(image, -found.values[i], e[i])) <= allowed * norm(m));
        for (int j = 0; j <= i; j++)
            CHECK_NEAR(dot(e[i], e[j]), i == j, 8 * eps);
    }
    CHECK_NEAR(dot(cross(e[0], e[1]), e[2]), 1, 8 * eps);
}

static Vector random_vector(int size)
{
    Vector v = {0};
    for (int i = 0; i < size; i++)
        v.at[i] = uniform(-1, 1);
    return v;
}

/* A matrix with these eigenvalues and random eigenvectors. */
static Matrix turned(Target target, int size, Vector values)
{
    Vector e[3] = {unit(random_vector(size))};
    e[2] = unit(cross(e[0], random_vector(size)));
    e[1] = cross(e[2], e[0]);
    Matrix m = {size};
    for (int i = 0; i < size; i++) {
        for (int j = 0; j <= i; j++) {
            Exact sum = 0;
            for (int k = 0; k < size; k++)
                sum += values.at[k] * e[k].at[i] * e[k].at[j];
            m.rows[i].at[j] = m.rows[j].at[i] = narrow(target, (double)sum);
        }
    }
    return m;
}

static void check_random_matrices(Target target)
{
    double scale = exp2(uniform(-4, 40)), a = uniform(-2, 2), b = a + uniform(0.3, 1), c = b + uniform(0.3, 1);
    check_matrix(target, turned(target, 2, scaled((Vector){{a, b}}, scale)));
    check_matrix(target, turned(target, 3, scaled((Vector){{a, b, c}}, scale)));
    check_matrix(target, turned(target, 3, scaled((Vector){{a, a, c}}, scale)));
    check_matrix(target, turned(target, 3, scaled((Vector){{a, c, c}}, scale)));
    check_matrix(target, turned(target, 3, scaled((Vector){{a, a + 0.02 * (c - a), c}}, scale)));

    /* Eigenvalues this close count as one. */
    Matrix m = turned(target, 3, (Vector){{0, 8 * sqrt(epsilon_of(target)), 1}});
    System found = solve(target, m), expected = procedure3(m, 16 * epsilon_of(target));
    CHECK(found.values[1] == found.values[2]);
    for (int i = 0; i < 3; i++) {
        CHECK_NEAR(found.values[i], expected.values[i], 16 * epsilon_of(target));
        CHECK(length(add_scaled(found.vectors[i], -1, expected.vectors[i])) <= 16 * epsilon_of(target));
    }
}

/* Exact zeros put ⊕ on its ties. */
static void check_sparse_matrices(Target target)
{
    const Exact values[] = {-3, 1, 2};
    for (int i = 0; i < 27; i++) {
        Exact x = values[i % 3], y = values[i / 3 % 3], z = values[i / 9];
        for (int sign = -1; sign <= 1; sign++) {
            Exact k = sign * 0.75L;
            check_matrix(target, (Matrix){2, {{{x, k}}, {{k, y}}}});
            if (x == y && y == z && sign) /* eigenvalues evenly spaced, so rounding decides which is farthest */
                continue;
            check_matrix(target, (Matrix){3, {{{x, k, 0}}, {{k, y, 0}}, {{0, 0, z}}}});
            check_matrix(target, (Matrix){3, {{{x, 0, k}}, {{0, y, 0}}, {{k, 0, z}}}});
            check_matrix(target, (Matrix){3, {{{x, 0, 0}}, {{0, y, k}}, {{0, k, z}}}});
        }
    }
}

static void check_axes(Target target, int size, Exact diagonal, Exact off)
{
    System found = solve(target, (Matrix){size, {{{diagonal, off}}, {{off, diagonal}}, {{0, 0, diagonal}}}});
    for (int i = 0; i < size; i++) {
        CHECK(isnan(diagonal) ? isnan(found.values[i]) : found.values[i] == narrow(target, (double)diagonal));
        for (int j = 0; j < size; j++)
            CHECK(found.vectors[i].at[j] == (i == j));
    }
}

int main(void)
{
    for (const Target *target = targets; target < targets + COUNT_OF(targets); target++) {
        for (int i = 0; i < 200; i++)
            check_random_matrices(*target);
        check_sparse_matrices(*target);
        for (int size = 2; size <= 3; size++) {
            check_axes(*target, size, 0, 0);
            check_axes(*target, size, 1000.1, epsilon_of(*target));
            check_axes(*target, size, NAN, 1);
            check_axes(*target, size, 1, NAN);
        }
        System even = solve(*target, (Matrix){3, {{{1, 0, 0}}, {{0, 0, 0}}, {{0, 0, -1}}}});
        CHECK(even.values[1] == 0 && even.values[0] == -even.values[2]);
    }
    return 0;
}
