"""Small shaders for the optimizer's tests, and the Khronos tools."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

import verirules
from verirules.ir.formats import read_document
from verirules.ir.program import CONSTANT, IDENTITY

DATA = Path(__file__).parent.parent / "data"
built_in_rules = cache(verirules.load)


@cache
def built_in(**settings):
    return verirules.Optimizer(built_in_rules(), **{"check": True, **settings})


def optimizer_for(*rules, release=None, **settings):
    listed = [rule for text in rules for rule in verirules.parse(text, release)]
    return verirules.Optimizer(listed, **{"check": True, **settings})


def nir(body, header="max_subgroup_size: 8"):
    """A shader in Mesa 26's syntax, with inputs %1 to %5 of 32 bits. Lines may be separated by `;`."""
    inputs = [f"32 %{n} = @load_input (base={n})" for n in range(1, 6)]
    lines = ["block b0:", *inputs, *(line.strip() for line in body.replace(";", "\n").splitlines())]
    return "\n    ".join([f"shader: MESA_SHADER_COMPUTE\n{header}\nimpl main {{", *lines]).encode() + b"\n}\n"


def stored(data):
    """What each `@store` of a NIR shader is given, as expressions in which the inputs are a to e."""
    lines = data.decode().splitlines()

    def show(value, swizzle):
        lanes = "" if swizzle == IDENTITY[value.lanes] else "." + "".join("xyzw"[lane] for lane in swizzle)
        if value.op == CONSTANT:
            return ":".join(f"{value.value[lane]:#x}" for lane in swizzle)
        if value.opcode:
            return f"{value.op}({', '.join(map(show, value.operands, value.swizzles))}){lanes}"
        number = int(re.sub(r"\D", "", value.origin.name))
        return ("abcde"[number - 1] if 0 < number <= 5 else value.origin.name) + lanes

    (function,) = read_document(data, "result").shaders[0].functions
    stores = [x for x in function.instructions() if "@store" in lines[x.origin.number]]
    return [show(store.operands[0], IDENTITY[store.operands[0].lanes]) for store in stores]


def run_tool(name, *arguments, data=b""):
    """IN and OUT among the arguments stand for files. Returns what is in OUT, or else what was printed."""
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "IN").write_bytes(data)
        finished = subprocess.run([name, *arguments], cwd=folder, capture_output=True, text=True)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return Path(folder, "OUT").read_bytes() if "OUT" in arguments else finished.stdout


@cache
def compiled(source):
    arguments = "--target-env", "vulkan1.1", "-S", "comp", f"-I{DATA / 'shaders'}", "IN", "-o", "OUT"
    return run_tool("glslangValidator", *arguments, data=source.encode())


def compiled_file(name):
    return compiled((DATA / "shaders" / f"{name}.comp").read_text())


def assembled(text):
    return run_tool("spirv-as", "--target-env", "spv1.3", "IN", "-o", "OUT", data=text.encode())


def validated(module):
    """The module's disassembly, once `spirv-val` has accepted it."""
    run_tool("spirv-val", "IN", data=module)
    return run_tool("spirv-dis", "IN", data=module)
