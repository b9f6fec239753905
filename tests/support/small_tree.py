"""A small tree that is laid out as Mesa is. None of its C is a known text, so all of it is read."""

from pathlib import Path

from support.deciding import decide

import verirules
from verirules.opcodes.extensions import Extension
from verirules.rules.vocabulary import extended

NIR = "src/compiler/nir"

_OPCODE_FILE = """\
import re
from types import SimpleNamespace

opcodes = {{}}
for name, (signature, body, *properties) in {table!r}.items():
    types = re.findall(r"(\\w+)(?:\\[(\\d+)\\])?", signature)
    *inputs, output = [(kind, int(lanes or 0)) for kind, lanes in types]
    opcodes[name] = SimpleNamespace(
        input_types=[kind for kind, _ in inputs],
        input_sizes=[lanes for _, lanes in inputs],
        output_type=output[0],
        output_size=output[1],
        const_expr=body,
        algebraic_properties=" ".join(properties),
    )
"""
COMMUTATIVE = "2src_commutative"
OPCODES = {
    "iadd": ("int, int -> int", "(uint64_t)src1 + (uint64_t)src0", COMMUTATIVE),
    "isub": ("int, int -> int", "(uint64_t)src0 + ~(uint64_t)src1 + 1"),
    "iand": ("uint, uint -> uint", "src1 & src0", COMMUTATIVE),
    "umin": ("uint, uint -> uint", "lesser(src0, src1)", COMMUTATIVE),
    "usub_sat": ("uint, uint -> uint", "uint64_t least = lesser(src0, src1); dst = src0 - least;"),
    "ult": ("uint, uint -> bool1", "src1 > src0"),
}
FOLDER = '''template = """
#include "util/order.h"
% for name in opcodes:
static void evaluate_${name}(void) { }
% endfor
"""
'''
ORDER = "static inline uint64_t lesser(uint64_t one, uint64_t other) { return other < one ? other : one; }\n"
HELPERS = f"{NIR}/nir_search_helpers.h"
OPERAND = (
    "const nir_search_state *s, const nir_alu_instr *alu, unsigned at, unsigned count, const uint8_t *lanes"
)


def constant_test(name, test, first=0):
    """C for a condition that passes a constant if `test` holds of each component `v`."""
    return f"""
    static inline bool {name}({OPERAND}) {{
       bool passes = nir_src_is_const(alu->src[at].src);
       for (unsigned n = {first}; passes && n != count; n++) {{
          uint64_t v = nir_src_comp_as_uint(alu->src[at].src, lanes[n]);
          passes = {test};
       }}
       return passes;
    }}
    """


class SmallTree:
    def __init__(self, root):
        self.root = Path(root)
        self.write("VERSION", "26.2.0\n")
        self.write(f"{NIR}/nir_constant_expressions.py", FOLDER)
        self.write("src/util/order.h", ORDER)
        self.opcodes()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8", newline="")

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def opcodes(self, **more):
        self.write(f"{NIR}/nir_opcodes.py", _OPCODE_FILE.format(table=OPCODES | more))

    def rules(self, *rules, include=None, name="src/driver/rules.py"):
        """The first rule is on line 3, and each takes one line."""
        lines = ["import nir_algebraic; a, b, c = 'abc'", "rules = [", *(f"    {x}," for x in rules), "]"]
        if include:
            lines.append(f"print('#include \"{include}\"')")
        self.write(name, "\n".join([*lines, "print(nir_algebraic.AlgebraicPass('opt', rules).render())", ""]))

    def review(self, **settings):
        return verirules.review_rules(self.root, jobs=1, **settings)

    def verdicts(self, extensions=(), **settings):
        """Decided in this process, which is quicker than starting a worker."""
        rules = extended(verirules.load(self.root), list(map(Extension.read, extensions)))
        return [decide(rule, **settings).verdict for rule in rules]
