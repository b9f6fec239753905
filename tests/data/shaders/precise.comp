#version 450
#extension GL_GOOGLE_include_directive : require
#include "slots.glsl"

void main() {
    INPUTS
    precise float exact = x * y + z;
    if (a % 4u == 0u) exact = exact * w + x / 4.0;
    OUT_FLOAT(0u, exact);
    mediump float rough = -(-x);
    OUT_FLOAT(1u, rough * 1.0);
    OUT(2u, b * 8u);
}
