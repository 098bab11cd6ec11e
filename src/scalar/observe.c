/* Reports of probes, and of regions with what they cost on each line. */
#include "scalar/observe.h"

#include "scalar/probe.h"
#include "scalar/rewrite.h"

void scalar_report(ScalarFunction *f, ReportKind kind, uint32_t number, const Ref *args, uint32_t count)
{
    scalar_build(f, OP_SERVICE, SCALAR_VOID, service_call(SERVICE_OBSERVE, number << REPORT_BITS | kind), args, count);
}

/* ---- Probes ---- */

typedef struct {
    Rewriter rewriter;
    const Module *module;
    Map reported; /* by site and position */
} ProbeReporter;

/* Loads are under the branches that skip them, where the probe as a whole may not be. */
static Ref report_loads(Rewriter *r, Ref old, const Node *node)
{
    (void)old;
    if (node->op != OP_CONVOLVE)
        return 0;
    Map *reported = &((ProbeReporter *)r)->reported;
    const Convolution *convolution = &r->schedule.f->convolutions.items[node->immediate];
    const Ref *position = rewritten_operands(r, node) + CONVOLVE_POSITION;
    const uint64_t key = hash_bytes(convolution->site, position, convolution->dim * sizeof(Ref));
    scalar_report(r->to, map_get(reported, key) ? REPORT_PROBE_AGAIN : REPORT_PROBE, convolution->site, position,
                  convolution->dim);
    map_put(r->to->arena, reported, key, 1);
    return 0;
}

static bool uses_derivative(const Schedule *s, Ref probe)
{
    list_each (result, s->parts[probe]) {
        const Partial partial = partial_unpack(s->f->nodes.items[*result].immediate);
        for (uint32_t axis = 0; axis < MAX_DIM; axis++)
            if (partial.orders[axis])
                return true;
    }
    return false;
}

static Ref report_values(Rewriter *r, Ref old, const Node *node)
{
    if (node->op != OP_PROBE)
        return 0;
    const Module *module = ((const ProbeReporter *)r)->module;
    ScalarFunction *f = r->to;
    const uint32_t site = (uint32_t)node->immediate, dim = node->count;
    Ref args[REPORT_CELLS];
    memcpy(args, rewritten_operands(r, node), dim * sizeof(Ref));
    const Ref probe = scalar_build(f, OP_PROBE, node->type, site, args, dim);
    const ScalarType real = scalar_type(f, args[0]);
    const uint32_t width = module->images.items[module->probes.items[site].image].type.width;
    const uint32_t components = width < MAX_REPORTED_COMPONENTS ? width : MAX_REPORTED_COMPONENTS;
    const bool is_sloped = uses_derivative(&r->schedule, old);
    uint32_t count = dim;
    for (uint32_t n = 0; n < components; n++)
        args[count++] = scalar_result(f, real, probe, partial_pack((Partial){n}));
    for (uint32_t n = 0; is_sloped && n < components * dim; n++) {
        Partial partial = {n / dim};
        partial.orders[n % dim] = 1;
        args[count++] = scalar_result(f, real, probe, partial_pack(partial));
    }
    scalar_report(f, is_sloped ? REPORT_SLOPED_PROBE : REPORT_PROBE, site, args, count);
    return probe;
}

/* ---- Regions ---- */

enum { SERVICE_COST_PER_LANE = 25, SPHERE_COST_PER_LANE = 400, LOOP_COST = 3 };

/* Summed rows are loaded and weighted for the live lanes only. Other footprints are loaded for all. */
static LineCost cost_of_loads(const Specialization *target, const Convolution *c)
{
    uint32_t rows = 1;
    for (uint32_t level = 1; level < c->dim; level++)
        rows *= c->taps;
    if (!c->sums.count)
        return (LineCost){.cost = rows * (target->lanes + 2 * c->row_length)};
    const uint32_t runs = (c->row_length + c->run - 1) / c->run;
    return (LineCost){.cost = 2 * c->sums.count * c->row_length, .cost_per_lane = rows * runs * (1 + c->sums.count)};
}

static LineCost cost_of(const Specialization *target, const ScalarFunction *f, const Node *node)
{
    if (node->op == OP_CONVOLVE)
        return cost_of_loads(target, &f->convolutions.items[node->immediate]);
    if (node->op != OP_SERVICE && node->op != OP_QUERY)
        return (LineCost){.cost = node->op == OP_LOOP ? LOOP_COST : op_info[node->op].cost};
    const ServiceKind kind = service_kind(node->immediate);
    if (kind == SERVICE_OBSERVE)
        return (LineCost){0};
    return (LineCost){.cost_per_lane = kind == SERVICE_SPHERE ? SPHERE_COST_PER_LANE : SERVICE_COST_PER_LANE};
}

static uint32_t *number_lines(Arena *arena, const Source *source)
{
    uint32_t *lines = arena_array(arena, uint32_t, (size_t)source->length + 1);
    for (uint32_t at = 0, line = 1; at <= source->length; line += source->text[at++] == '\n')
        lines[at] = line;
    return lines;
}

static void add_cost(Arena *arena, ObservedRegion *region, LineCost more)
{
    list_each (cost, region->costs) {
        if (cost->line == more.line) {
            cost->cost += more.cost;
            cost->cost_per_lane += more.cost_per_lane;
            return;
        }
    }
    list_push(arena, region->costs, more);
}

static void report_regions(const Specialization *target, ScalarFunction *f, Observation *observation)
{
    const Schedule schedule = scalar_schedule(f->arena, f);
    const uint32_t *lines = number_lines(f->arena, &target->module->source);
    const uint32_t steps = (uint32_t)scalar_node(f, f->step_loop).immediate;
    for (uint32_t r = 0; r < f->regions.count; r++) {
        ObservedRegion region = {.is_once_a_call = !scalar_region_contains(f, steps, r)};
        list_each (ref, schedule.order[r]) {
            const Node *node = &f->nodes.items[*ref];
            LineCost cost = cost_of(target, f, node);
            cost.line = node->at.end ? lines[node->at.begin] : 0;
            if (cost.cost || cost.cost_per_lane)
                add_cost(observation->arena, &region, cost);
        }
        if (!region.costs.count)
            continue;
        f->region = r;
        scalar_report(f, REPORT_REGION, observation->regions.count, NULL, 0);
        list_push(observation->arena, observation->regions, region);
    }
    f->region = 0;
}

ScalarFunction *scalar_observe(Arena *arena, const Specialization *target, const ScalarFunction *f,
                               Observation *observation)
{
    ScalarFunction *made = scalar_fuse_products(arena, target, f);
    if (target->grids)
        made = scalar_skip_probes(arena, target, made);
    if (observation->kind == OBSERVE_VALUES) {
        made = scalar_rewrite(arena, &(ProbeReporter){{report_values}, target->module}.rewriter, made, made->has_fma);
        scalar_report_origins(target->module, made, observation);
    }
    made = scalar_fuse_probes(arena, target, made);
    if (observation->kind == OBSERVE_ACCESSES)
        made = scalar_rewrite(arena, &(ProbeReporter){{report_loads}}.rewriter, made, made->has_fma);
    made = scalar_expand_math(arena, made);
    if (observation->kind != OBSERVE_VALUES)
        report_regions(target, made, observation);
    return made;
}
