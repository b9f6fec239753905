"""Generate verirules/ir/spirv/grammar.json from Khronos's machine-readable SPIR-V grammar.

python tools/spirv_grammar.py /usr/include/spirv/unified1 > verirules/ir/spirv/grammar.json
"""

import json
import sys
from pathlib import Path
from typing import Any

ARITHMETIC_CLASSES = ("Arithmetic", "Bit", "Conversion", "Relational_and_Logical")
# The instruction sets that mix literals with ids, by the name that imports them. The others have only ids.
SETS_WITH_LITERALS = {
    "OpenCL.std": "opencl.std.100",
    "OpenCL.DebugInfo.100": "opencl.debuginfo.100",
    "DebugInfo": "debuginfo",
}
LAYOUTS = {
    "IdResultType": "type",
    "IdResult": "result",
    "LiteralString": "string",
    "LiteralContextDependentNumber": "literal*",
    "PairLiteralIntegerIdRef": "case",
    "PairIdRefLiteralInteger": "unknown",
    "PairIdRefIdRef": "id",
}


def layout_of(operand: dict[str, Any], kinds: dict[str, Any]) -> str:
    kind = kinds[operand["kind"]]
    has_parameters = any("parameters" in value for value in kind.get("enumerants", []))
    if has_parameters:
        return kind["kind"] if kind["category"] == "BitEnum" else "unknown"
    layout = LAYOUTS.get(kind["kind"], "id" if kind["category"] == "Id" else "literal")
    return layout + "*" * (operand.get("quantifier") == "*")


def extended_layouts(file: Path, core_kinds: dict[str, Any]) -> dict[str, str]:
    grammar = json.loads(file.read_text())
    kinds = core_kinds | {kind["kind"]: kind for kind in grammar.get("operand_kinds", [])}
    return {
        str(row["opcode"]): " ".join(layout_of(operand, kinds) for operand in row.get("operands", []))
        for row in grammar["instructions"]
    }


def names_of(kind: dict[str, Any]) -> dict[str, str]:
    return {str(value["value"]): value["enumerant"] for value in kind["enumerants"]}


def table(folder: Path) -> dict[str, Any]:
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    glsl = json.loads((folder / "extinst.glsl.std.450.grammar.json").read_text())
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    instructions: dict[str, Any] = {}
    for row in core["instructions"]:
        layout = " ".join(layout_of(operand, kinds) for operand in row.get("operands", []))
        entry = [row["opname"].removeprefix("Op"), layout, row.get("class") in ARITHMETIC_CLASSES]
        instructions.setdefault(str(row["opcode"]), entry)
    masks = {
        name: {
            str(int(value["value"], 16)): " ".join(layout_of(p, kinds) for p in value.get("parameters", []))
            for value in kind["enumerants"]
        }
        for name, kind in kinds.items()
        if layout_of({"kind": name}, kinds) == name
    }
    return {
        "source": {
            "grammar": "SPIR-V {major_version}.{minor_version} revision {revision}".format(**core),
            "copyright": "The Khronos Group Inc., MIT licence",
            "generator": "tools/spirv_grammar.py",
        },
        "instructions": instructions,
        "masks": masks,
        "glsl": {row["opname"]: row["opcode"] for row in glsl["instructions"]},
        "sets": {
            name: extended_layouts(folder / f"extinst.{stem}.grammar.json", kinds)
            for name, stem in SETS_WITH_LITERALS.items()
        },
        "capabilities": names_of(kinds["Capability"]),
        "implied capabilities": {
            value["enumerant"]: value["capabilities"]
            for value in kinds["Capability"]["enumerants"]
            if "capabilities" in value
        },
        "execution modes": names_of(kinds["ExecutionMode"]),
        "decorations": names_of(kinds["Decoration"]),
    }


if __name__ == "__main__":
    sections = [
        f'"{name}": {{\n' + ",\n".join(f' "{key}": {json.dumps(row)}' for key, row in rows.items()) + "\n}"
        for name, rows in table(Path(sys.argv[1])).items()
    ]
    print("{\n" + ",\n".join(sections) + "\n}")
