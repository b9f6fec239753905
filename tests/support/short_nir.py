"""A short way to write NIR text. Statements end with `;` or a new line.

    c = 1 ult a, 4; if c; x = iadd a, 1; else; x2 = mov b; end; y = phi x, x2; store y

`a`, `b` and `d` are 32-bit inputs. A value has 32 bits unless a size comes first, and a number is a 32-bit
constant. A phi lists its operands in the order of its predecessors. `!` after an opcode makes it strict.
"""

import re
import struct

STORE = "@store_ssbo ({0}, 0, {1}) (wrmask=x, access=none)"
STRICT = " // exact, preserve:sz,inf,nan"


class _Text:
    def __init__(self):
        self.lines, self.names, self.constants = [], {}, {}
        self.sources, self.open, self.current = [], [], None
        self.start_block([])

    def start_block(self, sources):
        self.current = len(self.sources)
        self.sources.append([source for source in sources if source is not None])
        self.lines.append(f"block b{self.current}:")

    def name(self, word):
        if re.fullmatch(r"-?\d.*", word):
            is_float = "." in word
            bits = struct.unpack("I", struct.pack("f", float(word)))[0] if is_float else int(word, 0) % 2**32
            word = self.constants.setdefault(bits, f"constant{bits}")
        return self.names.setdefault(word, f"%{len(self.names)}")

    def operands(self, text):
        return ", ".join(self.name(word.strip()) for word in text.split(",") if word.strip())

    def call(self, text):
        return re.sub(r"\((.*?)\)", lambda found: f"({self.operands(found[1])})", text, count=1)

    def control(self, word, rest):
        if word in ("break", "continue"):
            loop = next(x for x in reversed(self.open) if x["kind"] == "loop")
            (loop["ends"] if word == "break" else self.sources[loop["first"]]).append(self.current)
            self.lines.append(word)
            self.current = None
        elif word in ("if", "loop"):
            self.lines.append(f"if {self.name(rest)} {{" if word == "if" else "loop {")
            self.open.append({"kind": word, "above": self.current, "first": len(self.sources), "ends": []})
            self.start_block([self.current])
        elif word == "else":
            self.open[-1].update(kind="else", ends=[self.current])
            self.lines.append("} else {")
            self.start_block([self.open[-1]["above"]])
        else:
            if self.open[-1]["kind"] == "if":
                self.control("else", "")
            closed = self.open.pop()
            if self.current is not None:
                (self.sources[closed["first"]] if closed["kind"] == "loop" else closed["ends"]).append(
                    self.current
                )
            self.lines.append("}")
            self.start_block(closed["ends"])

    def statement(self, text):
        word, _, rest = text.partition(" ")
        if word in ("if", "else", "loop", "end", "break", "continue"):
            self.control(word, rest)
        elif word == "store":
            self.lines.append(self.call(STORE.format(*[*rest.split(","), "0"])))
        elif word.startswith("@"):
            self.lines.append(self.call(text))
        else:
            size, op, rest, comment = re.fullmatch(r"= (\d+ )?(\S+) ?(.*?)( //.*)?", rest).groups()
            head = f"{size or '32 '}{self.name(word)} = {op.rstrip('!')}"
            if op == "phi":
                self.lines.append((head, self.current, self.operands(rest).split(", ")))
            else:
                operands = self.call(rest) if op.startswith("@") else self.operands(rest)
                self.lines.append(f"{head} {operands}{STRICT if op.endswith('!') else comment or ''}")

    def written(self, line):
        if isinstance(line, str):
            return line
        head, block, operands = line
        return f"{head} " + ", ".join(
            f"b{b}: {x}" for b, x in zip(self.sources[block], operands, strict=True)
        )


def nir(short):
    text = _Text()
    inputs = "".join(f"{x} = @load_push_constant ({4 * n}) (base=0);" for n, x in enumerate("abd"))
    for statement in filter(None, map(str.strip, re.split(r"[;\n]", inputs + short))):
        text.statement(statement)
    constants = [f"32 {text.name(name)} = load_const ({bits:#010x})" for bits, name in text.constants.items()]
    first, *others = map(text.written, text.lines)
    head = ["shader: MESA_SHADER_COMPUTE", "workgroup_size: 8, 1, 1", "impl main {"]
    return "\n".join([*head, first, *constants, *others, "}", ""]).encode()
