"""Small SPIR-V modules from a template, and what they compute with."""

import re
from array import array

from support.shader_tools import assembled, validated

from verirules.ir.spirv import grammar

TEMPLATE = """OpCapability Shader
{capabilities}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
{modes}
OpName %a "a"
OpName %b "b"
OpName %x "x"
OpName %y "y"
{decorations}
%void = OpTypeVoid
%signature = OpTypeFunction %void
%uint = OpTypeInt 32 0
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%uint_pointer = OpTypePointer Workgroup %uint
%float_pointer = OpTypePointer Workgroup %float
%u = OpVariable %uint_pointer Workgroup
%f = OpVariable %float_pointer Workgroup
%one = OpConstant %float 1
%zero = OpConstant %float 0
%8 = OpConstant %uint 8
%31 = OpConstant %uint 31
{declarations}
%main = OpFunction %void None %signature
%entry = OpLabel
{variables}
%a = OpLoad %uint %u
%b = OpLoad %uint %u
%x = OpLoad %float %f
%y = OpLoad %float %f
{body}
OpReturn
OpFunctionEnd
"""
MULTIPLY_ADD = "%p = OpFMul %float %x %y; %r = OpFAdd %float %p %x; OpStore %f %r"
PLUS_ZERO = "%r = OpFAdd %float %x %zero; OpStore %f %r"
FLOAT_CONTROLS = '; OpExtension "SPV_KHR_float_controls"'


def module(body, **sections):
    parts = (
        dict.fromkeys(("capabilities", "modes", "decorations", "declarations", "variables"), "") | sections
    )
    return assembled(TEMPLATE.format(body=body, **parts).replace(";", "\n"))


def operations(data):
    """The names of the arithmetic instructions of a valid module."""
    names = {grammar.NAMES[opcode] for opcode in grammar.ARITHMETIC}
    found = re.findall(r"= Op(?:ExtInst %\w+ %\w+ (\w+)|(\w+))", validated(data))
    return [extended or core for extended, core in found if extended or core in names]


def opcodes_of(data):
    words, at, found = array("I", data), 5, []
    while at < len(words):
        found.append(tuple(words[at : at + (words[at] >> 16)]))
        at += words[at] >> 16
    return found
