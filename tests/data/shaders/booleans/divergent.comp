#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

// Uniform conditions inside, and mixed with, divergent control flow.
void main() {
    uint lane = gl_LocalInvocationID.x;
    bool small = count < limit, packed = mode == 3, ordered = low < high, mine = lane < count;
    bool either = small || packed;
    if (mine && either) {
        if (packed != ordered) words[lane] = stride;
        words[lane + 64] = (either && ordered) ? low : high;
    } else {
        words[lane + 128] = (small && ordered) ? mode : stride;
    }
}
