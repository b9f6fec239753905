"""Runs scalar integer NIR text on one input. It shares no code with verirules."""

import re

STEPS = 2000


def signed(value, size):
    return value - (value >> (size - 1) << size)


# Each takes the size of its first operand, and unsigned operands.
OPERATIONS = {
    "iadd": lambda n, a, b: a + b,
    "isub": lambda n, a, b: a - b,
    "imul": lambda n, a, b: a * b,
    "iand": lambda n, a, b: a & b,
    "ior": lambda n, a, b: a | b,
    "ixor": lambda n, a, b: a ^ b,
    "umin": lambda n, a, b: min(a, b),
    "umax": lambda n, a, b: max(a, b),
    "imin": lambda n, a, b: min(signed(a, n), signed(b, n)),
    "imax": lambda n, a, b: max(signed(a, n), signed(b, n)),
    "udiv": lambda n, a, b: b and a // b,
    "umod": lambda n, a, b: b and a % b,
    "ishl": lambda n, a, b: a << b % n,
    "ushr": lambda n, a, b: a >> b % n,
    "ishr": lambda n, a, b: signed(a, n) >> b % n,
    "ieq": lambda n, a, b: a == b,
    "ine": lambda n, a, b: a != b,
    "ult": lambda n, a, b: a < b,
    "uge": lambda n, a, b: a >= b,
    "ilt": lambda n, a, b: signed(a, n) < signed(b, n),
    "ige": lambda n, a, b: signed(a, n) >= signed(b, n),
    "inot": lambda n, a: ~a,
    "ineg": lambda n, a: -a,
    "iabs": lambda n, a: abs(signed(a, n)),
    "bcsel": lambda n, c, a, b: a if c else b,
    "mov": lambda n, a: a,
    **{f"{kind}{size}": lambda n, a: a for kind in ("u2u", "b2i") for size in (8, 16, 32, 64)},
    **{f"i2i{size}": lambda n, a: signed(a, n) for size in (8, 16, 32, 64)},
}
DEFINITION = re.compile(r"(\d+) +(%\d+) = (\S+)(.*)")


class UnsupportedError(Exception):
    pass


class Machine:
    """Follows the successors that Mesa prints, and not the nesting that verirules reads."""

    def __init__(self, text):
        self.blocks = {}
        for line in map(str.strip, text.partition("impl main")[2].splitlines()):
            if header := re.match(r"block (b\d+):", line):
                block = self.blocks[header[1]] = {"lines": [], "next": [], "condition": None}
            if successors := re.search(r"succs: (.*)", line):
                block["next"] = successors[1].split()
            elif line.startswith("if "):
                block["condition"] = line.split()[1]
            elif definition := DEFINITION.match(line):
                size, name, op, rest = definition.groups()
                if op not in OPERATIONS and not re.match(r"phi|load_const|@load_(ubo|push_constant)", op):
                    raise UnsupportedError(op)
                block["lines"].append((int(size), name, op, re.findall(r"%\d+", rest), rest))
            elif line.startswith("@store_ssbo"):
                block["lines"].append((0, None, "store", re.findall(r"%\d+", line), line))
            elif " = " in line:
                raise UnsupportedError(line)

    def run(self, load):
        """What is last stored at each offset; None if it does not end. `load` takes an offset and a size."""
        values, sizes, stored, name, previous = {}, {}, {}, "b0", None
        for _ in range(STEPS):
            block, entering = self.blocks[name], dict(values)
            for size, result, op, operands, rest in block["lines"]:
                if op == "store":
                    stored[values[operands[2]]] = values[operands[0]]
                    continue
                if op == "phi":
                    value = entering[re.search(rf"{previous}: (%\d+)", rest)[1]]
                elif op == "load_const":
                    word = re.match(r" \((\w+)", rest)[1]
                    value = word == "true" if size == 1 else int(word, 16)
                elif op.startswith("@"):
                    value = load(values[operands[-1]], size)
                else:
                    value = OPERATIONS[op](sizes[operands[0]], *[values[x] for x in operands])
                values[result], sizes[result] = int(value) % (1 << size), size
            if not block["next"]:
                return stored
            is_false = len(block["next"]) == 2 and not values[block["condition"]]
            previous, name = name, block["next"][1 if is_false else 0]
        return None
