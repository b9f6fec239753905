"""The bits of `Instruction.facts`: what always holds of a scalar value. Exact rewrites keep them true."""

ZERO_OR_ONE = 1
UNIFORM_MASK = 2  # all zeros or all ones
NOT_ZERO = 4
KNOWN = 8  # the bits above are filled in, by a reader or by the analysis

# Not facts of the value but of its users when first asked, so they only steer which rules are worth firing.
MASK_USED, MASK_UNUSED = 16, 32
