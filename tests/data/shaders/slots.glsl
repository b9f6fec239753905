// Each invocation owns 32 words: 4 integers and 4 floats to read, then 24 for its results.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Words { uint words[]; };
#define AT(n) words[gl_LocalInvocationIndex * 32u + (n)]
#define OUT(n, value) AT(8u + (n)) = uint(value)
#define OUT_FLOAT(n, value) AT(8u + (n)) = floatBitsToUint(float(value))
#define INPUTS \
    uint a = AT(0u), b = AT(1u), c = AT(2u), d = AT(3u); \
    float x = uintBitsToFloat(AT(4u)), y = uintBitsToFloat(AT(5u)); \
    float z = uintBitsToFloat(AT(6u)), w = uintBitsToFloat(AT(7u));
