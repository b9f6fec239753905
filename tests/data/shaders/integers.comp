#version 450
#extension GL_GOOGLE_include_directive : require
#include "slots.glsl"
layout(constant_id = 0) const uint SCALE = 4u;

void main() {
    INPUTS
    int s = int(a), t = int(b);
    OUT(0u, a * 8u + b % 16u + c / 32u);
    OUT(1u, (a & b) | (a & ~b));
    OUT(2u, a * b + a * c);
    OUT(3u, (a + b) - b + (c - 5u) - 7u);
    OUT(4u, !(s < t) ? 1 : 0);
    OUT(5u, (a >> 5) & 0xffu);
    OUT(6u, (a & 0xfffu) >> 20);
    OUT(7u, (s << 12) >> 12);
    OUT(8u, ((a << 20) << 20) + ((b >> 3) >> 4) + uint((t >> 17) >> 19));
    OUT(9u, a << (b & 31u));
    OUT(10u, s < t ? s : t);
    OUT(11u, a >= b ? a : b);
    OUT(12u, s < 0 ? -s : s);
    OUT(13u, a - a / 8u * 8u);
    OUT(14u, (a * 4u + b * 8u) & 3u);
    OUT(15u, a * SCALE + (a + 1u) * 3u);
    OUT(16u, (a - b == 0u) || (c ^ d) != 0u);
    OUT(17u, a / (b | 1u) + (a >> 28 & 15u));
    uvec4 v = uvec4(a, b, c, d) * uvec4(2u, 4u, 8u, 16u);
    v.y = v.x / 4u;
    v.zw = v.wz % uvec2(8u, 64u);
    OUT(18u, v.x ^ v.y);
    OUT(19u, v.z + v.w * 3u);
    ivec2 pair = mix(ivec2(s, t), ivec2(t, s), not(lessThan(ivec2(s, t), ivec2(t, 0))));
    OUT(20u, pair.x - pair.y * 2);
    OUT(21u, (((a & 1u) != 0u) ? 3u : 5u) * 7u);
    OUT(22u, (a & 0x80000000u) != 0u);
    OUT(23u, (0u < a) ? (b < c) : (0u < a));
}
