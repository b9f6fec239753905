#version 450
#extension GL_GOOGLE_include_directive : require
#include "inputs.glsl"

// A boolean that one iteration passes to the next, through a phi.
void main() {
    bool seen = false, wide = stride > 4;
    for (uint step = 0; step < count; step++) {
        bool hit = (step ^ mode) == low, last = step == high;
        if (seen && wide) words[step] = limit;
        if (hit || last) words[step + 64] = mode;
        seen = seen != (hit && wide);
    }
    words[0] = seen ? low : high;
}
