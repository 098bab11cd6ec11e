/* The passes that make observed code (base/observation.h). */
#pragma once

#include "base/observation.h"
#include "scalar/passes.h"

/* Stands in for scalar_specialize. Reports are added after products are fused, so they change no rounding. */
ScalarFunction *scalar_observe(Arena *arena, const Specialization *target, const ScalarFunction *f,
                               Observation *observation);

/* Builds a report in the current region. */
void scalar_report(ScalarFunction *f, ReportKind kind, uint32_t number, const Ref *args, uint32_t count);
/* Adds to `f` the reports of its stores' origins, and of those of NaNs that fail a check. */
void scalar_report_origins(const Module *module, ScalarFunction *f, Observation *observation);

/* Fills `observation->stores` for the strand methods of the program. */
void scalar_find_dependencies(const ScalarProgram *program, Observation *observation);
