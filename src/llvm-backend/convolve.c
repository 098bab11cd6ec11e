/* Finding a probe's footprints, and loading them whole. */
#include <stddef.h>

#include "llvm-backend/loads.h"

static Value byte_stride(const Loads *p, uint32_t level)
{
    const size_t offset = offsetof(ImageView, strides) + p->format->axes[level] * sizeof(int64_t);
    return load_fixed(p->e, p->e->i64, image_view(p->e, p->image), (int64_t)offset);
}

/* The runtime copies all footprints, and the same code reads the copies, so the two paths round alike. */
static Value copy_if_unsafe(Loads *p, Value offsets, Value *strides)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    LLVMBasicBlockRef direct = current_block(e), copy = new_block(e, "border"), ready = new_block(e, "load");
    branch_rarely(e, any_lane(e, LLVMBuildAnd(e->builder, operand(e, p->node, CONVOLVE_UNSAFE), e->mask, "")), copy,
                  ready);
    enter_block(e, copy);
    for (uint32_t axis = 0; axis < c->dim; axis++)
        store_cell(e, axis, operand(e, p->node, CONVOLVE_POSITION + axis));
    call_service(e, SERVICE_FOOTPRINT, c->site);
    Value footprints = load_fixed(e, e->pointer, e->context, offsetof(Context, footprints));
    LLVMBuildBr(e->builder, ready);

    enter_block(e, ready);
    p->base = phi_from(e, p->base, direct);
    phi_add(p->base, footprints, copy);
    int64_t dense = (int64_t)c->row_length * p->sample_size;
    for (uint32_t level = 1; level < c->dim; level++, dense *= c->taps) {
        p->steps[level] = phi_from(e, p->steps[level], direct);
        phi_add(p->steps[level], int64(e, dense), copy);
    }
    Value packed[MAX_RANK + 1];
    for (uint32_t n = p->format->has_rows ? 0 : row_strides(p, true, packed); n-- > 0;) {
        strides[n] = phi_from(e, strides[n], direct);
        phi_add(strides[n], packed[n], copy);
    }
    Value blocks = LLVMConstNull(LLVMTypeOf(offsets));
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        blocks = insert(e, blocks, ints_like(e, extract(e, blocks, 0), lane * dense), lane);
    offsets = phi_from(e, offsets, direct);
    phi_add(offsets, blocks, copy);
    return offsets;
}

/* Lanes that do not run read the image's first footprint, which exists if any lane's does. */
static void locate(Loads *p)
{
    Emitter *e = p->e;
    p->base = load_fixed(e, e->pointer, image_view(e, p->image), offsetof(ImageView, data));
    for (uint32_t level = 1; level < p->convolution->dim; level++)
        p->steps[level] = byte_stride(p, level);
    Value offsets = keep_where(e, e->mask, operand(e, p->node, CONVOLVE_OFFSET));
    const bool is_safe = scalar_equals(e->schedule.f, p->node->args[CONVOLVE_UNSAFE], false);
    Value strides[MAX_RANK + 1] = {0};
    if (!p->format->has_rows)
        row_strides(p, false, strides);
    p->offsets = is_safe ? offsets : copy_if_unsafe(p, offsets, strides);
    p->places = p->format->has_rows ? NULL : place_scalars(p, strides);
}

Value step_by(const Loads *p, Value pointer, uint32_t level, uint32_t taps)
{
    Emitter *e = p->e;
    return taps ? offset_by(e, pointer, LLVMBuildMul(e->builder, p->steps[level], int64(e, taps), "")) : pointer;
}

LLVMTypeRef sample_type(const Loads *p)
{
    if (p->format->sample >= SAMPLE_F32)
        return element_type(p->e, p->format->sample == SAMPLE_F32 ? SCALAR_F32 : SCALAR_F64);
    return LLVMIntTypeInContext(p->e->llvm, 8 * p->sample_size);
}

Value samples_to_reals(const Loads *p, Value samples)
{
    LLVMTypeRef type = vector_of(p->e->real, element_count(samples));
    if (p->format->sample >= SAMPLE_F32)
        return LLVMBuildFPCast(p->e->builder, samples, type, "");
    /* LLVM's fast selector, which makes global code, gives up on a whole block that converts a narrower int. */
    if (p->e->lanes == 1 && p->sample_size < sizeof(int32_t)) {
        LLVMTypeRef wide = vector_of(element_type(p->e, SCALAR_I32), element_count(samples));
        return LLVMBuildSIToFP(p->e->builder, LLVMBuildIntCast2(p->e->builder, samples, wide, is_signed(p), ""), type,
                               "");
    }
    return (is_signed(p) ? LLVMBuildSIToFP : LLVMBuildUIToFP)(p->e->builder, samples, type, "");
}

static uint32_t word_size(const Loads *p) { return word_bytes(p->sample_size, p->e->lanes); }

static Value unpack(const Loads *p, Value words, uint32_t place)
{
    Emitter *e = p->e;
    if (word_size(p) == p->sample_size)
        return samples_to_reals(p, LLVMBuildBitCast(e->builder, words, vector_of(sample_type(p), e->lanes), ""));
    const uint32_t bits = 8 * p->sample_size;
    words = LLVMBuildBitCast(e->builder, words, lanes_of(e, SCALAR_I32), "");
    words = LLVMBuildShl(e->builder, words, ints_like(e, words, 32 - bits * (place + 1)), "");
    words = (is_signed(p) ? LLVMBuildAShr : LLVMBuildLShr)(e->builder, words, ints_like(e, words, 32 - bits), "");
    return LLVMBuildSIToFP(e->builder, words, vector_of(e->real, e->lanes), "");
}

/* Rows come across in words, and small samples are unpacked afterwards. */
static void load_footprints(const Loads *p)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    const uint32_t per_word = word_size(p) / p->sample_size, row_words = (c->row_length + per_word - 1) / per_word;
    LLVMTypeRef word = e->lanes == 1 ? sample_type(p) : element_type(e, word_size(p) == 8 ? SCALAR_F64 : SCALAR_F32);
    Value offsets[MAX_LANES];
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        offsets[lane] = lane_offset(e, p->offsets, lane);

    uint32_t rows = 1;
    for (uint32_t level = 1; level < c->dim; level++)
        rows *= c->taps;
    Value *words = arena_array(e->arena, Value, (size_t)rows * row_words);
    list_each (result, e->schedule.parts[p->ref]) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate, row = number / c->row_length;
        const uint32_t scalar = number % c->row_length, first = run_start(scalar / per_word, p->run, row_words);
        Value *row_of_words = words + (size_t)row * row_words;
        if (!row_of_words[scalar / per_word]) {
            Value start = offset_by(e, p->base, int64(e, (int64_t)first * word_size(p))), loaded[MAX_LANES];
            for (uint32_t level = 1, rest = row; level < c->dim; level++, rest /= c->taps)
                start = step_by(p, start, level, rest % c->taps);
            load_words(e, word, p->run, start, offsets, loaded);
            for (uint32_t i = 0; i < p->run && first + i < row_words; i++)
                row_of_words[first + i] = loaded[i];
        }
        e->values[*result] = unpack(p, row_of_words[scalar / per_word], scalar % per_word);
    }
}

static Value part_of(Emitter *e, Value vector, uint32_t first, uint32_t count)
{
    uint32_t picks[MAX_LANES];
    for (uint32_t i = 0; i < count; i++)
        picks[i] = first + i;
    return shuffle(e, vector, NULL, picks, count);
}

/* Rows are summed one register's lanes at a time, since the weights of more would not stay in registers. */
static void sum_rows_in_parts(const Loads *p)
{
    Emitter *e = p->e;
    const uint32_t width = e->specialization->register_lanes, parts = e->lanes / width;
    for (uint32_t n = 0; n < parts; n++) {
        if (!e->part_values[n])
            e->part_values[n] = arena_array(e->arena, Value, e->schedule.f->nodes.count);
        Emitter narrow = *e;
        narrow.lanes = width;
        narrow.values = e->part_values[n];
        narrow.mask = part_of(e, e->mask, n * width, width);
        for (uint32_t i = CONVOLVE_POSITION; i < p->node->count; i++)
            narrow.values[p->node->args[i]] = part_of(e, operand(e, p->node, i), n * width, width);
        Loads loads = *p;
        loads.e = &narrow;
        loads.offsets = part_of(e, p->offsets, n * width, width);
        sum_rows(&loads);
    }
    list_each (result, e->schedule.parts[p->ref]) {
        Value pieces[MAX_PARTS] = {0};
        for (uint32_t n = 0; n < parts; n++)
            pieces[n] = e->part_values[n][*result];
        e->values[*result] = concatenate(e, pieces, parts);
    }
}

void emit_convolve(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    const Convolution *convolution = &e->schedule.f->convolutions.items[node->immediate];
    const uint32_t image = e->specialization->module->probes.items[convolution->site].image;
    const ImageFormat *format = &e->specialization->formats[image];
    Loads loads = {e, ref, node, convolution, format, image, sample_bytes(format->sample), convolution->run};
    locate(&loads);
    if (!convolution->sums.count)
        (loads.places ? gather_footprints : load_footprints)(&loads);
    else if (e->lanes == e->specialization->register_lanes)
        sum_rows(&loads);
    else
        sum_rows_in_parts(&loads);
}
