#version 450
#extension GL_GOOGLE_include_directive : require
#include "slots.glsl"

void main() {
    INPUTS
    uint8_t tiny = uint8_t(a);
    int16_t small = int16_t(b);
    uint64_t wide = pack64(uvec2(c, d));
    OUT(0u, tiny * uint8_t(4) + tiny / uint8_t(8));
    OUT(1u, uint8_t(uint(tiny)) ^ uint8_t(c & 0xffu));
    OUT(2u, int(small - int16_t(3)) + int(small * int16_t(-1)));
    OUT(3u, int((small >> int16_t(9)) >> int16_t(9)));
    OUT(4u, uint(tiny) & 0xffu);
    uvec2 halves = unpack32(wide / 1024ul + wide % 4096ul * 0x100000000ul);
    OUT(5u, halves.x);
    OUT(6u, halves.y);
    OUT(7u, ((wide << 40) >> 40) - 1ul);
    OUT(8u, unpack32(wide).y);
    OUT(9u, pack32(unpack8(a)) + uint(unpack8(b).z * uint8_t(2)));
    OUT(10u, int64_t(int(small)) >> 33);
    double exact = double(x) * 1.0lf / 4.0lf;
    OUT_FLOAT(11u, -(-exact));
    float16_t narrow = float16_t(y);
    OUT_FLOAT(12u, abs(-narrow) * float16_t(-1.0));
    OUT_FLOAT(13u, float16_t(float(narrow)) / float16_t(2.0));
}
