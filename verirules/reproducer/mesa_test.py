"""A failure as a test for Mesa's `nir_tests`: it runs the rule's pass, and fails while the rule is wrong."""

import math
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from jinja2 import Environment as Templates
from jinja2 import StrictUndefined

from ..ir.flags import (
    GUARANTEES,
    KEEPS_INF,
    KEEPS_NAN,
    KEEPS_ZERO_SIGN,
    NO_CONTRACT,
    NO_TRANSFORM,
    WRAP_FLAGS,
)
from ..ir.program import CONSTANT, IDENTITY, FloatControls, Instruction, Swizzle
from ..rules.pattern import Rule
from ..rules.scripts.purpose import MESA_LIST_NAME
from ..terms.formats import FORMATS
from .latitude import gives_floats
from .nir_text import execution_mode
from .outcomes import ANY_NAN
from .staging import StagedProgram
from .switches import Switches

_MAIN_PASS = "nir_opt_algebraic"
_GUARANTEE_NAMES = {
    KEEPS_ZERO_SIGN: "nir_fp_preserve_signed_zero",
    KEEPS_INF: "nir_fp_preserve_inf",
    KEEPS_NAN: "nir_fp_preserve_nan",
    NO_CONTRACT: "nir_fp_no_contract",
    NO_TRANSFORM: "nir_fp_no_reassoc | nir_fp_no_transform",
}
# NIR does not say how these round, and Mesa's constant folder leaves them to the C library.
_APPROXIMATED = frozenset({"fexp2", "flog2", "fpow", "fsin", "fcos", "frsq"})
_FOLDED_TO_NEAREST = ("ffract", "fdiv", "frcp", "fsqrt", "i2f", "u2f")  # whatever the shader's mode


def rounded_to_nearest_anyway(program: StagedProgram, controls: FloatControls) -> list[str]:
    rounding = (x.op for x in program.body() if x.size in controls.toward_zero)
    return sorted({op for op in rounding if op.startswith(_FOLDED_TO_NEAREST)})


def _comment(text: str) -> str:
    """A backslash at the end would continue the comment, and a line break would end it."""
    return "".join(c if c.isprintable() and c.isascii() and c != "\\" else "_" for c in text)


def _bits(lanes: Sequence[int]) -> str:
    return "{" + ", ".join(map(hex, lanes)) + "}"


def _math_control(flags: int) -> str:
    if flags & GUARANTEES == GUARANTEES:
        return "nir_fp_no_fast_math"
    return " | ".join(name for flag, name in _GUARANTEE_NAMES.items() if flags & flag) or "nir_fp_fast_math"


def _setup(switches: Switches) -> Iterator[str]:
    for name, value in switches.options.items():
        is_enumerated = not value.isdecimal()
        given = f"(decltype(options.{name}))({value.replace('|', ' | ')})" if is_enumerated else value
        yield f"options.{name} = {given};"
    if modes := execution_mode(switches.controls):
        yield f"b->shader->info.float_controls_execution_mode = {' | '.join(modes)};"


def _building(program: StagedProgram) -> Iterator[str]:
    names: dict[Instruction, str] = {}
    for given in program.inputs:
        names[given.load] = f"in_{given.name}"
        yield f'nir_def *in_{given.name} = input("{given.name}", {given.load.size}, {_bits(given.bits)});'

    def read(value: Instruction, swizzle: Swizzle) -> str:
        is_whole = swizzle == IDENTITY[value.lanes]
        return names[value] if is_whole else f"swizzled({names[value]}, {{{', '.join(map(str, swizzle))}}})"

    control, has_swizzles = "nir_fp_fast_math", False
    for number, value in enumerate(program.body()):
        names[value] = name = f"v{number}"
        if value.op == CONSTANT:
            yield f"nir_def *{name} = constant({value.size}, {_bits(value.value)});"
            continue
        assert value.opcode
        if value.opcode.carries and control != _math_control(value.flags):
            control = _math_control(value.flags)
            yield f"b->fp_math_ctrl = {control};"
        operands = list(map(read, value.operands, value.swizzles))
        has_swizzles |= operands != [names[x] for x in value.operands]
        if value.opcode.converts:  # the builder's own function drops a conversion to the same size
            yield f"nir_def *{name} = nir_build_alu1(b, nir_op_{value.op}, {operands[0]});"
        else:
            yield f"nir_def *{name} = nir_{value.op}(b, {', '.join(operands)});"
        for flag, bit in WRAP_FLAGS.items():
            if value.flags & bit:
                yield f"nir_def_as_alu({name})->{flag} = true;"
    yield f"nir_src *result = output({names[program.result]});"
    yield from (f"output({names[value]});" for value in program.outputs[1:])
    if has_swizzles:
        yield "nir_opt_copy_prop(b->shader);"


def _tolerance(program: StagedProgram, right: float, wrong: float | None) -> float | None:
    """How far a right pass may move a float result; None if it must keep the bits."""
    computing = [x for x in program.body() if x.opcode and x.opcode.carries]
    if wrong == right or not math.isfinite(right):
        return None
    if any(x.op in _APPROXIMATED or not x.flags & NO_CONTRACT for x in computing):
        is_near = wrong is not None and math.isfinite(wrong)
        return abs(right - (wrong or 0)) / 2 if is_near else abs(right) / 16
    return 0.0 if right == 0 and not all(x.flags & KEEPS_ZERO_SIGN for x in computing) else None


def _expectation(program: StagedProgram, lane: int, right: int, wrong: int | None) -> str:
    size = program.result.size
    as_float = f"nir_const_value_as_float(result.lanes[{lane}], {size})"
    if right == ANY_NAN:
        return f"EXPECT_TRUE(std::isnan({as_float}));"
    if gives_floats(program.result):
        wanted = FORMATS[size].decode(right)
        other = None if wrong is None or wrong == ANY_NAN else FORMATS[size].decode(wrong)
        if (tolerance := _tolerance(program, wanted, other)) is not None:
            return f"EXPECT_NEAR({as_float}, {wanted!r}, {tolerance!r});"
    return f"EXPECT_EQ(nir_const_value_as_uint(result.lanes[{lane}], {size}), {right:#x}ull);"


def _pass_of(rule: Rule) -> str:
    """A rule that no pass has goes by the name of its list, and that is no C function."""
    is_function = re.fullmatch(r"[A-Za-z_]\w*", rule.pass_name, re.ASCII)
    is_list = rule.in_no_pass or MESA_LIST_NAME.fullmatch(rule.pass_name)
    return rule.pass_name if is_function and not is_list else _MAIN_PASS


def as_mesa_test(
    name: str,
    rule: Rule,
    program: StagedProgram,
    switches: Switches,
    results: Sequence[tuple[int | None, int | None]],
    comment: Sequence[str],
) -> str:
    """`results` has the search's and the replacement's value of each lane."""
    pass_name = _pass_of(rule)
    templates = Templates(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    setup = list(_setup(switches))
    return templates.from_string(files(__package__).joinpath("test.cpp.jinja").read_text("utf-8")).render(
        name=name,
        comment=map(_comment, comment),
        pass_name=pass_name,
        is_declared_elsewhere=not pass_name.startswith(("nir_opt_algebraic", "nir_opt_reassociate")),
        body=[*setup, *([""] if setup else []), *_building(program)],
        expectations=[
            _expectation(program, lane, right, wrong)
            for lane, (right, wrong) in enumerate(results)
            if right is not None
        ],
    )
