/* The expansion of each math operation. */
#pragma once

#include "scalar/math/arithmetic.h"

/* exponential.c */
Ref math_exp(const Math *m, Ref x);
Ref math_log(const Math *m, Ref x);
Ref math_log2(const Math *m, Ref x);
Ref math_log10(const Math *m, Ref x);
Ref math_erf(const Math *m, Ref x);
Ref math_erfc(const Math *m, Ref x);
/* x^y for x ≥ 0 or NaN. */
Ref math_unsigned_pow(const Math *m, Ref x, Ref y);

/* power.c */
Ref math_pow(const Math *m, Ref x, Ref y);
Ref math_powi(const Math *m, Ref x, Ref n);

/* trigonometry.c */
Ref math_sin(const Math *m, Ref x);
Ref math_cos(const Math *m, Ref x);
Ref math_tan(const Math *m, Ref x);
Ref math_asin(const Math *m, Ref x);
Ref math_acos(const Math *m, Ref x);
Ref math_atan(const Math *m, Ref x);
Ref math_atan2(const Math *m, Ref y, Ref x);

/* exact.c */
Ref math_fmod(const Math *m, Ref x, Ref y);
Ref math_round(const Math *m, Ref x);
Ref math_saturate(const Math *m, ScalarType type, Ref x);
Ref math_random(const Math *m, Ref n);

/* eigen.c */
void math_eigen2(const Math *m, const Ref *upper, Ref *results);
void math_eigen3(const Math *m, const Ref *upper, Ref *results);
