layout(local_size_x = 64) in;
layout(push_constant) uniform Settings { uint count, limit, mode, stride, low, high; };
layout(binding = 0) buffer Words { uint words[]; };
