"""Write the final NIR that lavapipe makes of each compute, vertex and fragment shader.

VK_ICD_FILENAMES=lvp_icd.x86_64.json python benchmarks/lavapipe_nir.py FOLDER_OF_SPV_FILES... -o FOLDER

The driver prints it just before it generates code. Each shader gets a process, which is ended at that point.
Specialization constants keep their defaults, or the greatest one where several share an id.
"""

import argparse
import os
import re
import resource
import signal
import struct
import subprocess
from collections import defaultdict
from functools import cache, partial
from itertools import dropwhile
from pathlib import Path

import vulkan as vk

ARRAY_LENGTH = 16
CPU_SECONDS = 1  # for one shader; the driver unrolls some into hundreds of thousands of instructions
# For each execution model: its stage, and the setting that makes the driver print it.
STAGES = {
    "GLCompute": (vk.VK_SHADER_STAGE_COMPUTE_BIT, {"LP_DEBUG": "cs"}),
    "Vertex": (vk.VK_SHADER_STAGE_VERTEX_BIT, {"GALLIVM_DEBUG": "tgsi"}),
    "Fragment": (vk.VK_SHADER_STAGE_FRAGMENT_BIT, {"LP_DEBUG": "fs"}),
}
EMPTY_VERTEX_SHADER = b"""
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main"
%void = OpTypeVoid
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%start = OpLabel
OpReturn
OpFunctionEnd
"""


def descriptor_type(variable: str, definitions: dict[str, list[str]]) -> int:
    _, pointer, storage, *_ = definitions[variable]
    kind = definitions[definitions[pointer][2]]
    while kind[0] in ("OpTypeArray", "OpTypeRuntimeArray"):
        kind = definitions[kind[1]]
    match kind:
        case ["OpTypeSampler"]:
            return vk.VK_DESCRIPTOR_TYPE_SAMPLER
        case ["OpTypeSampledImage", _]:
            return vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
        case ["OpTypeImage", _, _, _, _, _, "2", *_]:
            return vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
        case ["OpTypeImage", *_]:
            return vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
    if storage == "Uniform":
        return vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
    return vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER


def bindings(assembly: str) -> dict[int, dict[int, int]]:
    """The descriptor type of each binding of each set."""
    definitions = {name: rest.split() for name, rest in re.findall(r"(%\d+) = (.*)", assembly)}
    sets = dict(re.findall(r"OpDecorate (%\d+) DescriptorSet (\d+)", assembly))
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for variable, binding in re.findall(r"OpDecorate (%\d+) Binding (\d+)", assembly):
        found[int(sets.get(variable, 0))][int(binding)] = descriptor_type(variable, definitions)
    return found


def shared_defaults(assembly: str) -> dict[int, int]:
    """glslang gives `local_size_x_id` a constant of its own, of 1, beside the one that the shader declares.

    Left so, the workgroup has one invocation, and the driver folds all that depends on its id.
    """
    defaults = dict(re.findall(r"(%\d+) = OpSpecConstant %\d+ (\d+)\n", assembly))
    values = defaultdict(set)
    for constant, number in re.findall(r"OpDecorate (%\d+) SpecId (\d+)", assembly):
        if constant in defaults:
            values[int(number)].add(int(defaults[constant]))
    return {number: max(each) for number, each in values.items() if len(each) > 1}


@cache
def empty_vertex_shader() -> bytes:
    command = ["spirv-as", "--target-env", "vulkan1.0", "-o", "-", "-"]
    return subprocess.run(command, input=EMPTY_VERTEX_SHADER, capture_output=True, check=True).stdout


def create_on(device: object, kind: str, **fields: object) -> object:
    return getattr(vk, f"vkCreate{kind}")(device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)


def record_dispatch(device: object, commands: object, shader: object, layout: object) -> None:
    info = vk.VkComputePipelineCreateInfo(stage=shader, layout=layout)
    pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
    vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
    vk.vkCmdDispatch(commands, 0, 0, 0)


def record_draw(device: object, commands: object, shader: object, layout: object) -> None:
    """One point, without attachments. The driver optimizes each stage by itself, so any partner will do."""
    shaders = [shader]
    if shader.stage == vk.VK_SHADER_STAGE_FRAGMENT_BIT:
        code, stage = empty_vertex_shader(), vk.VK_SHADER_STAGE_VERTEX_BIT
        module = create_on(device, "ShaderModule", codeSize=len(code), pCode=code)
        shaders.append(vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main"))
    area = vk.VkRect2D(extent=vk.VkExtent2D(1, 1))
    viewport = vk.VkViewport(width=1, height=1)
    info = vk.VkGraphicsPipelineCreateInfo(
        pStages=shaders,
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(pViewports=[viewport], pScissors=[area]),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(lineWidth=1),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
    vk.vkGetDeviceProcAddr(device, "vkCmdBeginRenderingKHR")(
        commands, vk.VkRenderingInfo(renderArea=area, layerCount=1)
    )
    vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
    vk.vkCmdDraw(commands, 1, 1, 0, 0)
    vk.vkGetDeviceProcAddr(device, "vkCmdEndRenderingKHR")(commands)


def submit(
    code: bytes, stage: int, entry: str, sets: dict[int, dict[int, int]], constants: dict[int, int]
) -> None:
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    queues = [vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])]
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
    info = vk.VkDeviceCreateInfo(
        pQueueCreateInfos=queues, ppEnabledExtensionNames=["VK_KHR_dynamic_rendering"]
    )
    device = vk.vkCreateDevice(physical, info, None)
    create, layouts = partial(create_on, device), []
    for number in range(max(sets, default=0) + 1):
        listed = [
            vk.VkDescriptorSetLayoutBinding(binding, kind, ARRAY_LENGTH, stage)
            for binding, kind in sets[number].items()
        ]
        layouts.append(create("DescriptorSetLayout", pBindings=listed))
    pushed = [vk.VkPushConstantRange(stage, 0, 256)]
    layout = create("PipelineLayout", pSetLayouts=layouts, pPushConstantRanges=pushed)
    module = create("ShaderModule", codeSize=len(code), pCode=code)
    entries = [vk.VkSpecializationMapEntry(number, 4 * at, 4) for at, number in enumerate(constants)]
    data = vk.ffi.from_buffer(struct.pack(f"{len(constants)}I", *constants.values()))
    chosen = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=len(data), pData=data)
    shader = vk.VkPipelineShaderStageCreateInfo(
        stage=stage, module=module, pName=entry, pSpecializationInfo=chosen
    )
    info = vk.VkCommandBufferAllocateInfo(commandPool=create("CommandPool"), commandBufferCount=1)
    commands = vk.vkAllocateCommandBuffers(device, info)[0]
    vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
    record = record_dispatch if stage == vk.VK_SHADER_STAGE_COMPUTE_BIT else record_draw
    record(device, commands, shader, layout)
    vk.vkEndCommandBuffer(commands)
    queue = vk.vkGetDeviceQueue(device, 0, 0)
    vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
    vk.vkQueueWaitIdle(queue)


def final_nir(path: Path) -> str | None:
    """None if the module is of another stage, and empty if the driver fails or takes too long."""
    disassembled = subprocess.run(["spirv-dis", "--raw-id", path], capture_output=True, text=True)
    if disassembled.returncode:  # its partial output would give a layout without bindings
        raise SystemExit(f"{path}: spirv-dis failed, and may be too old: {disassembled.stderr.strip()}")
    assembly = disassembled.stdout
    entry = re.search(rf'OpEntryPoint ({"|".join(STAGES)}) %\d+ "(\w+)"', assembly)
    if entry is None:
        return None
    stage, setting = STAGES[entry[1]]
    empty_vertex_shader()  # once, not in each child
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.dup2(writing, 2)
            resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
            os.environ.update(setting)
            submit(path.read_bytes(), stage, entry[2], bindings(assembly), shared_defaults(assembly))
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading) as printed:
        lines = dropwhile(lambda line: not line.startswith("shader: "), printed)
        text = ""
        for line in lines:
            text += line
            if line == "}\n":
                break
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return text if text.endswith("\n}\n") else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-o", "--output", required=True, type=Path)
    arguments = parser.parse_args()
    os.environ.update(LP_NUM_THREADS="0", MESA_SHADER_CACHE_DISABLE="true")
    for folder in arguments.folders:
        for path in sorted(folder.rglob("*.spv")):
            text = final_nir(path)
            if text:
                target = arguments.output / path.relative_to(folder.parent).with_suffix(".nir")
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text(text)
            elif text is not None:
                print(f"{path}: the driver failed, or needs more than {CPU_SECONDS} s")


if __name__ == "__main__":
    main()
