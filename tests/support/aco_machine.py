"""Runs ACO text, sharing no code with verirules. Scalar meanings follow AMD's pseudocode."""

import hashlib
import operator
import re

STEPS = 300  # blocks entered, at most
BITWISE = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    "not": operator.invert,
}


def signed(value, bits):
    return value - (1 << bits) if value >> (bits - 1) else value


def scalar(op, operands):
    """The values of the definitions, or None if this is not a known scalar instruction."""
    if not (found := re.fullmatch(r"s_(\w+)_([biu])(32|64)", op)):
        return None
    name, kind, bits = found[1], found[2], int(found[3])
    values = [x % 2**bits for x in operands]
    numbers = [signed(x, bits) if kind == "i" else x for x in values]
    if name in ("mov", "cselect", "mul"):
        chosen = name != "cselect" or values[2]
        return [values[0] * values[1] % 2**bits if name == "mul" else values[0 if chosen else 1]]
    if name.startswith("cmp_"):
        return [int(getattr(operator, name[4:].replace("lg", "ne"))(*numbers))]
    if name in ("add", "sub", "addc", "subb"):
        exact = numbers[0] + (numbers[1] + any(values[2:])) * (1 if "add" in name else -1)
        low = -(2**31) if kind == "i" else 0
        return [exact % 2**32, int(not low <= exact < low + 2**32)]
    if name in BITWISE:
        result = BITWISE[name](*values)
    elif name in ("lshl", "lshr", "ashr"):
        result = (operator.lshift if name == "lshl" else operator.rshift)(numbers[0], values[1] % bits)
    elif name == "absdiff":
        result = abs(signed((values[0] - values[1]) % 2**32, 32))
    else:
        return None
    return [result % 2**bits, int(result % 2**bits != 0)]


def statements(text):
    """Each block's logical and linear predecessors, and its statements: definitions, opcode, operands."""
    blocks = []
    for line in text.splitlines():
        if "logical preds" in line:
            blocks.append([*([*map(int, re.findall(r"BB(\d+)", x))] for x in line.split("/ ")[:2]), []])
        elif line.startswith("\t"):
            left, _, right = line.strip().rpartition(" = ")
            op, _, rest = right.partition(" ")
            operands = [re.sub(r"\(\w+\)", "", x).split()[0] for x in rest.split(",") if x]
            blocks[-1][2].append((re.findall(r"(\w+): \S*%(\d+):?(\w*)", left), op, operands))
    return blocks


def noise(*parts):
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "little")


class Machine:
    """What an unknown instruction gives is a hash of what it reads, and what it reads is recorded."""

    def __init__(self, wave, seed):
        self.wave, self.seed = wave, seed
        self.values, self.trace, self.exec = {}, [], 0

    def pick_exec(self, may_be_empty):
        drawn = noise(self.seed, len(self.trace))
        choices = [
            -1,
            1 << (drawn >> 8) % self.wave,
            drawn >> 1 | 1 << self.wave - 1,
            *[0] * 3 * may_be_empty,
        ]
        self.exec = choices[drawn % len(choices)] % 2**self.wave

    def read(self, operand):
        if operand.startswith("%0:exec"):
            return self.exec >> 32 * operand.endswith("_hi")
        if operand.startswith("%"):
            value = self.values[operand[1:].partition(":")[0]]
            return int(value != 0) if operand.endswith(":scc") else value
        return int(operand, 0) if re.fullmatch(r"-?\d+|0x\w+", operand) else noise(operand)

    def write(self, definitions, results):
        for (kind, number, register), value in zip(definitions, results, strict=True):
            self.values[number] = value % 2 ** (1 if register == "scc" else 32 if kind == "s1" else 64)
            if register.startswith("exec"):
                self.exec = self.values[number]

    def step(self, definitions, op, operands):
        read = [self.read(operand) for operand in operands]
        if op == "p_parallelcopy" or (op == "p_create_vector" and len(read) <= 2):
            results = [sum(x % 2**32 << 32 * at for at, x in enumerate(read)) if read[1:] else read[0]]
        elif (results := scalar(op, read)) is None:
            self.trace.append((op, read))
            results = [noise(self.seed, op, read, at) for at in range(len(definitions))]
            if op.startswith("v_cmp"):
                results[0] &= self.exec
            elif op == "p_startpgm":
                results = [x % 8 if x >> 62 else x for x in results]  # so that comparisons go both ways
            elif op in ("p_logical_start", "p_logical_end", "p_demote_to_helper"):
                self.pick_exec(may_be_empty=op == "p_logical_end")
        self.write(definitions, results)
        return read

    def run(self, text):
        blocks, at, path = statements(text), 0, []
        while len(path) < STEPS:
            logical, linear, body = blocks[at]
            incoming = []
            for definitions, op, operands in (x for x in body if x[1].endswith("_phi")):
                sources = linear if op == "p_linear_phi" else logical
                source = next((x for x in reversed(path) if x in sources), sources[0])
                incoming.append((definitions, [self.read(operands[sources.index(source)])]))
            for phi in incoming:
                self.write(*phi)
            for statement in (x for x in body if not x[1].endswith("_phi")):
                read = self.step(*statement)
            path.append(at)
            following = [index for index, block in enumerate(blocks) if at in block[1]]
            if not following:
                break
            _, op, operands = body[-1]
            if operands and operands[0].endswith(":scc"):
                at = following[read[0] == (op == "p_cbranch_nz")]
            else:  # both sides of a divergent branch run; a divergent break may leave the loop
                at = following[0 if operands or not logical else noise(self.seed, len(path)) % len(following)]
        return self.trace


def run(text, wave, seed):
    return Machine(wave, seed).run(text)
