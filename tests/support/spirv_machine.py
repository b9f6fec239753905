"""Runs one invocation of disassembled SPIR-V, sharing no code with verirules; and mutates such text.

A scalar is its bits. What an unknown instruction gives, and what memory holds at first, is a hash.
"""

import math
import operator
import random
import re
import struct
import zlib

STEPS = 20_000
PACKING = {16: "<eH", 32: "<fI", 64: "<dQ"}
LOCAL = ("Function", "Private")
SKIPPED = ("SelectionMerge", "LoopMerge", "Line", "NoLine", "Label")


class UndecidedError(Exception):
    """The run is too long, or does what SPIR-V leaves undefined."""


def parse(text):
    """Each line's result, opcode and operands."""
    found = re.findall(r"^\s*(?:(%\w+) = )?Op(\w+)(.*)", text, re.MULTILINE)
    return [(result, op, rest.split()) for result, op, rest in found]


def unparse(lines):
    return "".join(f"{result and result + ' = '}Op{op} {' '.join(rest)}\n" for result, op, rest in lines)


def signed(bits, size):
    return bits - (bits >> size - 1 << size)


def number(bits, size):
    _, real, whole = PACKING[size]
    return struct.unpack(real, struct.pack(whole, bits))[0]


def bits_of(value, size):
    _, real, whole = PACKING[size]
    if not abs(value) <= (65504 if size == 16 else 3e38):
        raise UndecidedError  # so that no verdict on NaN or infinity is judged
    return struct.unpack(whole, struct.pack(real, value))[0]


def shift_count(count, size):
    if count >= size:
        raise UndecidedError
    return count


ORDERS = {"Equal": "eq", "NotEqual": "ne", "LessThan": "lt", "LessThanEqual": "le"}
ORDERS |= {"GreaterThan": "gt", "GreaterThanEqual": "ge"}
ORDERS = {name: getattr(operator, short) for name, short in ORDERS.items()}
UNSIGNED = {
    **{prefix + name: test for prefix in ("I", "U", "Logical") for name, test in ORDERS.items()},
    **{"IAdd": operator.add, "ISub": operator.sub, "IMul": operator.mul, "UDiv": operator.floordiv},
    **{"UMod": operator.mod, "Not": operator.invert, "LogicalNot": operator.not_, "UConvert": int},
    **{"BitwiseAnd": operator.and_, "BitwiseOr": operator.or_, "BitwiseXor": operator.xor},
    **{"LogicalAnd": operator.and_, "LogicalOr": operator.or_, "UMin": min, "UMax": max},
    **{"ConvertUToF": float, "BitCount": int.bit_count},
}
SIGNED = {
    **{f"S{name}": test for name, test in ORDERS.items()},
    **{"SNegate": operator.neg, "SDiv": lambda a, b: int(a / b), "SMod": operator.mod, "SConvert": int},
    **{"SMin": min, "SMax": max, "SAbs": abs, "ConvertSToF": float},
}
REAL = {
    **{prefix + name: test for prefix in ("FOrd", "FUnord") for name, test in ORDERS.items()},
    **{"FAdd": operator.add, "FSub": operator.sub, "FMul": operator.mul, "FDiv": operator.truediv},
    **{"VectorTimesScalar": operator.mul, "FNegate": operator.neg, "FConvert": float, "FAbs": abs},
    **{"FMin": min, "NMin": min, "FMax": max, "NMax": max, "Floor": math.floor, "Ceil": math.ceil},
    **dict.fromkeys(("FClamp", "NClamp"), lambda a, low, high: min(max(a, low), high)),
    **{"Sqrt": math.sqrt, "Sin": math.sin, "Cos": math.cos, "Pow": math.pow, "Exp": math.exp},
    **{"Fma": lambda a, b, c: a * b + c, "FMix": lambda a, b, t: a * (1 - t) + b * t},
    **{"ConvertFToS": int, "ConvertFToU": int},
}
SHIFTS = {
    "ShiftLeftLogical": lambda a, n, size: a << n,
    "ShiftRightLogical": lambda a, n, size: a >> n,
    "ShiftRightArithmetic": lambda a, n, size: signed(a, size) >> n,
}


class Machine:
    def __init__(self, lines, seed):
        self.seed, self.steps = seed, 0
        self.types, self.type_of, self.values, self.bodies, self.labels = {}, {}, {}, {}, {}
        self.memory, self.storage, self.trace = {}, {}, []
        body = None
        for line in lines:
            result, op, rest = line
            if op.startswith("Type"):
                self.types[result] = (op[4:], *rest)
            elif result and rest:
                self.type_of[result] = rest[0]
            if op == "Function":
                body = self.bodies[result] = []
            elif body is not None:
                self.labels[result] = len(body)
                body.append(line)
            elif op == "EntryPoint":
                self.entry = rest[1]
            elif result and rest and rest[0] in self.types and not op.startswith("Type"):
                self.values[result] = self.declared(result, op.removeprefix("Spec"), rest)

    def parts(self, type_id):
        kind, *rest = self.types[type_id]
        if kind in ("Vector", "Matrix", "Array"):
            return [rest[0]] * (self.values[rest[1]] if kind == "Array" else int(rest[1]))
        return rest if kind == "Struct" else None

    def scalar(self, type_id):
        """The kind and size of its components."""
        kind, *rest = self.types[type_id]
        if kind in ("Vector", "Matrix"):
            return self.scalar(rest[0])
        return kind, int(rest[0]) if kind in ("Int", "Float") else 1 if kind == "Bool" else 32

    def build(self, type_id, leaf, path=()):
        parts = self.parts(type_id)
        if parts is None:
            return leaf(path, type_id)
        return [self.build(part, leaf, (*path, at)) for at, part in enumerate(parts)]

    def noise(self, type_id, *causes):
        """Mostly small, so that loops end and comparisons go both ways."""
        drawn = zlib.crc32(repr((self.seed, causes)).encode()) * 2654435761 >> 20
        kind, size = self.scalar(type_id)
        if kind == "Float":
            return bits_of((drawn % 4001 - (0 if self.seed % 2 else 1000)) / 997, size)
        return (drawn % 7 + self.seed % 2 if kind == "Int" else drawn) % 2**size

    def declared(self, result, op, rest):
        if op == "Constant":
            kind, size = self.scalar(rest[0])
            if kind == "Float" and "x" in rest[1]:
                value = float.fromhex(rest[1])
                return bits_of(value, size) if abs(value) < 2.0 ** (16 if size == 16 else 127) else None
            return (
                bits_of(min(max(float(rest[1]), -3e38), 3e38), size)
                if kind == "Float"
                else int(rest[1]) % 2**size
            )
        if op in ("ConstantTrue", "ConstantFalse", "ConstantNull"):
            return self.build(rest[0], lambda *_: int(op == "ConstantTrue"))
        if op == "ConstantOp":
            return self.compute(result, rest[1], [rest[0], *rest[2:]])
        return self.compute(result, "CompositeConstruct" if op == "ConstantComposite" else op, rest)

    def load(self, pointer, type_id):
        def leaf(path, leaf_type):
            place = (*pointer, *path)
            if place in self.memory or self.storage.get(pointer[0]) in LOCAL:
                return self.memory.get(place)
            return self.noise(leaf_type, place)

        return self.build(type_id, leaf)

    def store(self, pointer, value):
        if isinstance(value, list):
            for at, part in enumerate(value):
                self.store((*pointer, at), part)
        else:
            self.memory[pointer] = value

    def lanewise(self, op, type_id, names):
        (kind, size), given = self.scalar(type_id), self.scalar(self.type_of[names[0]])[1]

        def apply(path, _):
            lanes = [
                self.values[x][path[0]] if isinstance(self.values[x], list) else self.values[x] for x in names
            ]
            if None in lanes:
                raise UndecidedError
            if op in SHIFTS:
                value = SHIFTS[op](lanes[0], shift_count(lanes[1], size), size)
            elif op in REAL:
                value = REAL[op](*(number(x, given) for x in lanes))
                if op in ("ConvertFToU", "ConvertFToS") and not 0 <= value < 2 ** (size - 1):
                    raise UndecidedError
            else:
                value = (
                    UNSIGNED[op](*lanes) if op in UNSIGNED else SIGNED[op](*(signed(x, given) for x in lanes))
                )
            return bits_of(value, size) if kind == "Float" else int(value) % 2**size

        return self.build(type_id, apply)

    def compute(self, result, op, rest):
        type_id, names = rest[0], rest[1:]
        if op == "ExtInst":
            op, names = names[1], names[2:]
        read = [self.values.get(name, name) for name in names]
        if op in UNSIGNED or op in SIGNED or op in REAL or op in SHIFTS:
            return self.lanewise(op, type_id, names)
        match op:
            case "Undef":
                return self.build(type_id, lambda *_: None)
            case "Variable":
                root = (result, self.steps)
                self.storage[root] = names[0]
                if read[1:]:
                    self.store((root,), read[1])
                return (root,)
            case "AccessChain" | "InBoundsAccessChain":
                return self.indexed(read[0], self.types[self.type_of[names[0]]][2], read[1:])
            case "Load":
                return self.load(read[0], type_id)
            case "CopyObject" | "CopyLogical":
                return read[0]
            case "CompositeConstruct":
                is_vector = self.types[type_id][0] == "Vector"
                return [
                    x for part in read for x in (part if is_vector and isinstance(part, list) else [part])
                ]
            case "CompositeExtract":
                value = read[0]
                for index in names[1:]:
                    value = value[int(index)]
                return value
            case "CompositeInsert":
                return inserted(read[1], [*map(int, names[2:])], read[0])
            case "VectorShuffle":
                return [(read[0] + read[1] + [None])[min(int(x), len(read[0] + read[1]))] for x in names[2:]]
            case "Select":
                if isinstance(read[0], list):
                    return [a if defined(condition) else b for condition, a, b in zip(*read, strict=True)]
                return read[1] if defined(read[0]) else read[2]
            case "Dot":
                return dot(*read, self.scalar(type_id)[1])
            case "Transpose":
                return transposed(read[0])
            case "VectorTimesMatrix":
                return [dot(read[0], column, self.scalar(type_id)[1]) for column in read[1]]
            case "MatrixTimesVector":
                return [dot(row, read[1], self.scalar(type_id)[1]) for row in transposed(read[0])]
            case "MatrixTimesMatrix":
                size = self.scalar(type_id)[1]
                return [[dot(row, column, size) for row in transposed(read[0])] for column in read[1]]
            case "Bitcast":
                given, size = self.scalar(self.type_of[names[0]])[1], self.scalar(type_id)[1]
                lanes = read[0] if isinstance(read[0], list) else [read[0]]
                whole = sum(defined(x) << given * at for at, x in enumerate(lanes))
                return self.build(type_id, lambda path, _: (whole >> size * sum(path)) % 2**size)
            case "FunctionCall":
                return self.call(names[0], read[1:])
        if op.startswith("Atomic"):
            self.trace.append((op, defined(read)))
        return self.build(type_id, lambda path, leaf_type: self.noise(leaf_type, op, defined(read), path))

    def indexed(self, pointer, type_id, indices):
        for index in indices:
            kind, *rest = self.types[type_id]
            if kind != "RuntimeArray" and defined(index) >= len(self.parts(type_id)):
                raise UndecidedError
            type_id = rest[index] if kind == "Struct" else rest[0]
        return (*pointer, *indices)

    def visible(self, *classes):
        return {place: x for place, x in self.memory.items() if self.storage.get(place[0]) not in classes}

    def call(self, function, arguments):
        body, at, came_from, label = self.bodies[function], 0, None, None
        phis = {}
        while True:
            (result, op, rest), at, self.steps = body[at], at + 1, self.steps + 1
            if self.steps > STEPS or op == "Unreachable":
                raise UndecidedError
            if op != "Phi" and phis:
                self.values.update(phis)
                phis.clear()
            if op == "Label":
                came_from, label = label, result
            elif op == "Phi":
                phis[result] = self.values[rest[rest.index(came_from) - 1]]
            elif op == "FunctionParameter":
                self.values[result] = arguments.pop(0)
            elif op == "Branch":
                at = self.labels[rest[0]]
            elif op == "BranchConditional":
                at = self.labels[rest[1] if defined(self.values[rest[0]]) else rest[2]]
            elif op == "Switch":
                cases = dict(zip((int(x) % 2**32 for x in rest[2::2]), rest[3::2], strict=True))
                at = self.labels[cases.get(defined(self.values[rest[0]]), rest[1])]
            elif op in ("Return", "ReturnValue"):
                return self.values[rest[0]] if rest else None
            elif op == "Store":
                self.store(self.values[rest[0]], self.values[rest[1]])
            elif result:
                self.values[result] = self.compute(result, op, rest)
            elif op not in SKIPPED:
                seen = self.visible(*LOCAL) if "Barrier" in op or op == "EmitVertex" else None
                self.trace.append((op, defined([self.values.get(x, x) for x in rest]), seen))
                if op in ("Kill", "TerminateInvocation", "IgnoreIntersectionKHR", "EmitMeshTasksEXT"):
                    raise StopIteration


def defined(value):
    if value is None:
        raise UndecidedError
    return [defined(part) for part in value] if isinstance(value, list) else value


def dot(left, right, size):
    pairs = zip(defined(left), defined(right), strict=True)
    return bits_of(sum(number(a, size) * number(b, size) for a, b in pairs), size)


def transposed(columns):
    return [list(row) for row in zip(*columns, strict=True)]


def inserted(whole, path, part):
    if not path:
        return part
    return [inserted(x, path[1:], part) if at == path[0] else x for at, x in enumerate(whole)]


def observed(lines, seed):
    """All that the invocation shows to the outside. None if this run decides nothing."""
    try:
        machine = Machine(lines, seed)
        try:
            machine.call(machine.entry, [])
        except StopIteration:
            return machine.trace, machine.visible(*LOCAL, "Workgroup", "Output")
        left = machine.visible(*LOCAL, "Workgroup")
        return None if None in left.values() else (machine.trace, left)
    except (UndecidedError, ArithmeticError, ValueError, TypeError):  # the last is for what it cannot run
        return None


ALIKE = [
    ("IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    ("UDiv", "UMod"),
    ("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"),
    ("IEqual", "INotEqual", "ULessThan", "ULessThanEqual", "UGreaterThan", "UGreaterThanEqual", "SLessThan"),
    ("FAdd", "FSub", "FMul", "FDiv"),
    ("FOrdLessThan", "FOrdGreaterThan", "FOrdLessThanEqual", "FOrdGreaterThanEqual", "FOrdEqual"),
    ("LogicalAnd", "LogicalOr"),
    ("ConvertUToF", "ConvertSToF"),
]


def mutant(lines, pick: random.Random):
    """The lines with one small change, which need not leave them valid; and what kind of change it is."""
    start = next(at for at, line in enumerate(lines) if line[1] == "Function")
    type_of = {result: rest[0] for result, op, rest in lines if result and rest and not op.startswith("Type")}
    while True:
        at = pick.randrange(start, len(lines))
        result, op, rest = lines[at]
        rest, kind = list(rest), pick.choice(["opcode", "operand", "order", "literal", "dropped", "moved"])
        values = [
            place
            for place, name in enumerate(rest)
            if name in type_of and op not in ("Function", "FunctionCall")
        ]
        family = next((family for family in ALIKE if op in family), None)
        if kind == "opcode" and family:
            op = pick.choice(family)
        elif kind == "operand" and values:
            place = pick.choice(values)
            alike = [name for name, _, _ in lines[:at] if type_of.get(name) == type_of[rest[place]]]
            rest[place] = pick.choice(alike[-8:] or [rest[place]])
        elif kind == "order" and (op == "BranchConditional" or family or op == "Select"):
            rest[-2:] = rest[:-3:-1]
        elif kind == "literal" and op in ("CompositeExtract", "VectorShuffle", "CompositeInsert"):
            rest[-1] = str(int(rest[-1]) ^ 1)
        elif kind == "dropped" and op in ("Store", "ControlBarrier", "ImageWrite", "EmitVertex"):
            return lines[:at] + lines[at + 1 :], kind
        elif kind == "moved" and op in ("Store", "ControlBarrier"):
            to = at + pick.randrange(2, 9)
            return [*lines[:at], *lines[at + 1 : to], lines[at], *lines[to:]], kind
        if (result, op, rest) != lines[at]:
            return [*lines[:at], (result, op, rest), *lines[at + 1 :]], kind
