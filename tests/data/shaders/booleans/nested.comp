#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

// A divergent loop inside a uniform one, with break and continue.
void main() {
    uint lane = gl_LocalInvocationID.x;
    bool packed = mode == 3;
    for (uint row = 0; row < count; row++) {
        bool above = row > low, below = row < high;
        if (above && packed) continue;
        for (uint at = lane; at < limit; at += stride) {
            if (words[at] == row) break;
            if (below != packed) words[at] = row;
        }
        if (above || below) words[row] = lane;
    }
}
