/* mip.diderot and vr-lite.diderot in OpenCL C, with one work-item for each ray. They take the same samples, but step in
 * index space, load rows as vectors, and let the driver use its fast math. The host defines Sample. */

typedef struct {
    float4 eye; /* in index space */
    float4 ahead, right, down, to_light;
    float4 to_index[3];
    int4 size;
    float pixel, near, far, step;
    float lo, hi, unit, background;
    int width, height;
} Scene;

static float3 ray_direction(const Scene *s, int column, int row)
{
    const float u = column + 0.5f - 0.5f * s->width, v = row + 0.5f - 0.5f * s->height;
    return normalize(s->ahead.xyz + s->pixel * (u * s->right.xyz + v * s->down.xyz));
}

static float3 to_index(const Scene *s, float3 v)
{
    return (float3)(dot(s->to_index[0].xyz, v), dot(s->to_index[1].xyz, v), dot(s->to_index[2].xyz, v));
}

static bool is_between(float3 p, float first, float3 last)
{
    return (p.x > first) & (p.y > first) & (p.z > first) & (p.x < last.x) & (p.y < last.y) & (p.z < last.z);
}

kernel void mip(global const Sample *restrict volume, global float *restrict image, const Scene s)
{
    const int column = get_global_id(0), row = get_global_id(1), sy = s.size.x, sz = s.size.x * s.size.y;
    if (column >= s.width || row >= s.height)
        return;
    const float3 heading = to_index(&s, ray_direction(&s, column, row)), last = convert_float3(s.size.xyz - 1);
    float brightest = s.background;
    for (float t = s.near; t <= s.far; t += s.step) {
        const float3 p = s.eye.xyz + t * heading;
        if (!is_between(p, 0, last))
            continue;
        const int3 cell = convert_int3(p);
        const float3 f = p - convert_float3(cell);
        const int at = cell.x + cell.y * sy + cell.z * sz;
        const float2 a = convert_float2(vload2(0, volume + at)), b = convert_float2(vload2(0, volume + (at + sy)));
        const float2 c = convert_float2(vload2(0, volume + (at + sz)));
        const float2 d = convert_float2(vload2(0, volume + (at + sz + sy)));
        const float2 front = a + f.y * (b - a), back = c + f.y * (d - c), pair = front + f.z * (back - front);
        const float value = pair.x + f.x * (pair.y - pair.x);
        brightest = value > brightest ? value : brightest;
    }
    image[row * s.width + column] = brightest;
}

static float4 spline(float f)
{
    const float4 cubic = (float4)(-1, 3, -3, 1) / 6, square = (float4)(3, -6, 3, 0) / 6;
    return ((cubic * f + square) * f + (float4)(-3, 0, 3, 0) / 6) * f + (float4)(1, 4, 1, 0) / 6;
}

static float4 spline_slope(float f)
{
    return ((float4)(-1, 3, -3, 1) / 2 * f + (float4)(1, -2, 1, 0)) * f + (float4)(-1, 0, 1, 0) / 2;
}

static float4 sum_rows(global const Sample *volume, int at, int stride, float4 w)
{
    return w.x * convert_float4(vload4(0, volume + at)) + w.y * convert_float4(vload4(0, volume + (at + stride))) +
           w.z * convert_float4(vload4(0, volume + (at + 2 * stride))) +
           w.w * convert_float4(vload4(0, volume + (at + 3 * stride)));
}

static float4 sum_planes(const float4 *planes, float4 w)
{
    return w.x * planes[0] + w.y * planes[1] + w.z * planes[2] + w.w * planes[3];
}

kernel void vr_lite(global const Sample *restrict volume, global float4 *restrict image, const Scene s)
{
    const int column = get_global_id(0), row = get_global_id(1), sy = s.size.x, sz = s.size.x * s.size.y;
    if (column >= s.width || row >= s.height)
        return;
    const float3 direction = ray_direction(&s, column, row), halfway = normalize(s.to_light.xyz - direction);
    const float3 heading = to_index(&s, direction), last = convert_float3(s.size.xyz - 2);
    float3 rgb = 0;
    float transparency = 1;
    for (float t = s.near; t <= s.far && transparency >= 0.01f; t += s.step) {
        const float3 p = s.eye.xyz + t * heading;
        if (!is_between(p, 1, last))
            continue;
        const int3 cell = convert_int3(p);
        const float3 f = p - convert_float3(cell);
        const int at = cell.x - 1 + (cell.y - 1) * sy + (cell.z - 1) * sz;
        const float4 wx = spline(f.x), wy = spline(f.y), wz = spline(f.z);
        float4 planes[4], slopes[4];
#pragma unroll
        for (int z = 0; z < 4; z++)
            planes[z] = sum_rows(volume, at + z * sz, sy, wy);
        const float4 line = sum_planes(planes, wz);
        const float value = dot(line, wx);
        if (value <= s.lo)
            continue;

#pragma unroll
        for (int z = 0; z < 4; z++)
            slopes[z] = sum_rows(volume, at + z * sz, sy, spline_slope(f.y));
        const float3 gradient = dot(line, spline_slope(f.x)) * s.to_index[0].xyz +
                                dot(sum_planes(slopes, wz), wx) * s.to_index[1].xyz +
                                dot(sum_planes(planes, spline_slope(f.z)), wx) * s.to_index[2].xyz;
        const float3 normal = -normalize(gradient);
        const float density = fmin(1, (value - s.lo) / (s.hi - s.lo));
        const float alpha = 1 - powr(1 - 0.95f * density, s.step / s.unit);
        const float3 tissue = mix((float3)(0.9f, 0.55f, 0.4f), (float3)(1, 0.97f, 0.88f), density);
        const float diffuse = fmax(0, dot(normal, s.to_light.xyz)), glint = fmax(0, dot(normal, halfway));
        const float glint2 = glint * glint, glint5 = glint2 * glint2 * glint, glint10 = glint5 * glint5;
        const float glint20 = glint10 * glint10;
        rgb += transparency * alpha * ((0.15f + 0.75f * diffuse) * tissue + 0.3f * glint20 * glint20);
        transparency *= 1 - alpha;
    }
    image[row * s.width + column] = (float4)(rgb, 1 - transparency);
}
