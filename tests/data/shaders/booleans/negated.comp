#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_vote : require
#include "inputs.glsl"

// Negations, and booleans that a vote makes uniform.
void main() {
    uint lane = gl_LocalInvocationID.x;
    bool small = count < limit, packed = mode == 3;
    for (uint step = 0; step < count; step++) {
        bool found = subgroupAny(words[lane + step] == low), late = step > high;
        if (!found && small) words[step] = stride;
        if (found == late) words[step + 64] = high;
        if (!(late != packed) || found) words[step + 128] = low;
    }
}
