#version 450
#extension GL_GOOGLE_include_directive : require
#include "slots.glsl"

void main() {
    INPUTS
    OUT_FLOAT(0u, x * y + z * w + x);
    OUT_FLOAT(1u, y * z + y * w);
    OUT_FLOAT(2u, x / 4.0 - (-y));
    OUT_FLOAT(3u, abs(-x) * 1.0);
    OUT_FLOAT(4u, min(max(y, 0.0), 1.0));
    OUT_FLOAT(5u, floor(float(a & 255u)) + (x < y ? 1.0 : 0.0));
    OUT_FLOAT(6u, z / sqrt(abs(w) + 1.0));
    OUT_FLOAT(7u, pow(abs(x) + 0.5, 2.0) / 3.0);
    OUT_FLOAT(8u, (x < z ? 2.0 : -3.0) * 0.5);
    OUT_FLOAT(9u, x * w - 0.25);
    vec3 v = -vec3(x, y, z) * -2.0 + vec3(w) * -1.0;
    v.y = v.z / 8.0;
    vec3 u = v.zxy * x + v;
    OUT_FLOAT(10u, u.x);
    OUT_FLOAT(11u, u.y);
    OUT_FLOAT(12u, dot(u, v / 2.0));
    OUT_FLOAT(13u, -(z * 3.0) + uintBitsToFloat((floatBitsToUint(w) >> 4) << 4));
}
