#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

// A uniform loop whose exit and body test combined conditions.
void main() {
    uint sum = gl_LocalInvocationID.x;
    bool forced = mode > 7;
    for (uint step = 0; step < count; step++) {
        bool past = step * stride > limit, inside = step >= low, early = step < high;
        if (past && forced) break;
        if ((inside && early) != forced) words[step] = sum;
        sum = sum * 3 + step;
    }
    words[sum] = 1;
}
