#version 450
#extension GL_GOOGLE_include_directive : require
#include "slots.glsl"

void halve(inout uint value, uint times) {
    for (uint i = 0u; i < times % 4u; i++) value = value / 2u + value % 2u;
}

void main() {
    INPUTS
    uint sum = 0u, same = b, table[4];
    uvec2 pair = uvec2(a, b);
    for (uint i = 0u; i < a % 8u + 2u; i++) {
        if ((i + b) % 4u == 0u) continue;
        for (uint j = 0u; j < c % 4u; j++) {
            pair = pair.yx * 2u + j;
            if (pair.x % 16u == 3u) break;
        }
        if (sum > d) {
            sum = sum / 8u + same * 4u;
        } else {
            pair.y += same * 4u;
            same = same + 0u;
        }
        sum += pair.x;
    }
    OUT(0u, sum + same * 4u);
    OUT(1u, pair.x ^ pair.y);
    switch (d % 8u) {
    case 0u:
    case 1u: sum *= 2u;
    case 2u: sum -= 1u; break;
    case 5u: OUT(2u, sum / 16u); return;
    default: sum = ~(~c);
    }
    uint before = sum;
    halve(sum, b);
    OUT(3u, sum - before);
    for (uint i = 0u; i < 4u; i++) table[i] = a * 8u + i;
    table[1] = 7u;
    table[b % 4u] = c;
    OUT(4u, table[1] * 2u);
    do { sum = sum * 4u + 1u; break; } while (sum > 3u);
    OUT(5u, sum);
}
