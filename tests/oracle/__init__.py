"""An independent judge of rules: it builds programs, rewrites them as Mesa 26.2 does, and runs them.

It takes the opcodes' signatures and arithmetic and the parsed rule from the product, and nothing else.
"""
