#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

// Uniform branches on combined conditions.
void main() {
    uint lane = gl_LocalInvocationID.x;
    bool small = count < limit, packed = mode == 3, ordered = int(low) <= int(high);
    if (small && packed) {
        words[lane] = stride;
    } else if (packed != ordered) {
        words[lane + 64] = low;
    }
    if (small || ordered) words[lane + 128] = high;
}
