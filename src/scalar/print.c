/* The scalar IR as text. */
#include "scalar/probe.h"
#include "scalar/program.h"
#include "scalar/schedule.h"

typedef struct {
    Schedule schedule;
    const Module *module;
    Text *out;
} Printer;

static void print_region(const Printer *p, uint32_t region, int indent);

static void print_operand(const Printer *p, Ref ref)
{
    const Node node = scalar_node(p->schedule.f, ref);
    if (node.op != OP_CONSTANT)
        text_printf(p->out, " %%%u", ref);
    else if (scalar_is_real(node.type))
        text_printf(p->out, " %.*g", node.type == SCALAR_F32 ? 9 : 17, node.real);
    else
        text_printf(p->out, " %lld", (long long)node.integer);
}

static void print_partial(const Printer *p, Partial partial)
{
    if (partial.component == OUTSIDE_WEIGHT)
        text_printf(p->out, " outside-weight");
    else
        text_printf(p->out, " component %u", partial.component);
    for (int axis = 0; axis < MAX_DIM; axis++)
        for (int order = 0; order < partial.orders[axis]; order++)
            text_printf(p->out, " ∂%d", axis);
}

static void print_immediate(const Printer *p, const Node *node)
{
    static const char *const services[SERVICE_KINDS] = {
        "print",         "fail",        "footprint",   "append",      "append", "prepend",
        "prepend",       "concatenate", "sphere",      "new",         "count",  "reduce",
        "stabilize-all", "kill-all",    "bound-block", "set-verdict", "extern", "observe",
    };
    const uint64_t value = node->immediate;
    if (node->op == OP_RESULT && scalar_node(p->schedule.f, node->args[0]).op == OP_PROBE) {
        print_partial(p, partial_unpack(value));
    } else if (node->op == OP_PROBE) {
        const ProbeSite *site = &p->module->probes.items[value];
        text_printf(p->out, " image %u %s", site->image, site->kernel->name);
    } else if (node->op == OP_SERVICE || node->op == OP_QUERY) {
        text_printf(p->out, " %s[%u]", services[service_kind(value)], service_site(value));
    } else if (node->op == OP_IMAGE_SIZE || node->op == OP_IMAGE_TRANSFORM) {
        text_printf(p->out, " image %u [%u,%u]", view_image(value), view_row(value), view_column(value));
    } else if (node->op == OP_RESULT || (node->op >= OP_GLOBAL && node->op != OP_TRANSFORM_ADD)) {
        text_printf(p->out, " [%llu]", (unsigned long long)value);
    }
}

static void print_node(const Printer *p, Ref ref, int indent)
{
    static const char *const types[] = {"", " bool", " i32", " i64", " f32", " f64"};
    const Node node = scalar_node(p->schedule.f, ref);
    text_printf(p->out, "%*s%%%u%s = %s", indent, "", ref, types[node.type], op_info[node.op].name);
    print_immediate(p, &node);
    for (uint32_t i = 0; i < node.count; i++)
        print_operand(p, node.args[i]);
    text_printf(p->out, "\n");
}

static void print_parts(const Printer *p, Ref whole, Op op, int indent)
{
    list_each (part, p->schedule.parts[whole])
        if (scalar_node(p->schedule.f, *part).op == op)
            print_node(p, *part, indent);
}

static void print_region(const Printer *p, uint32_t region, int indent)
{
    list_each (ref, p->schedule.order[region]) {
        const Node node = scalar_node(p->schedule.f, *ref);
        print_node(p, *ref, indent);
        if (node.op != OP_IF && node.op != OP_LOOP)
            continue;
        print_parts(p, *ref, OP_CARRY, indent + 2);
        print_region(p, (uint32_t)node.immediate, indent + 2);
        if (node.op == OP_IF && p->schedule.order[node.immediate + 1].count) {
            text_printf(p->out, "%*selse\n", indent, "");
            print_region(p, (uint32_t)node.immediate + 1, indent + 2);
        }
        print_parts(p, *ref, node.op == OP_IF ? OP_MERGE : OP_FINAL, indent);
    }
}

void scalar_print_program(Arena *scratch, const ScalarProgram *program, Text *out)
{
    list_each (entry, program->entries) {
        if (!*entry)
            continue;
        text_printf(out, "%s:\n", (*entry)->name);
        print_region(&(Printer){scalar_schedule(scratch, *entry), &program->module, out}, 0, 2);
    }
}
