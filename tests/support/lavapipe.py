"""Runs a compute shader on lavapipe, Mesa's Vulkan driver for the CPU."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest

INVOCATIONS = 64


class Device:
    def __init__(self):
        drivers = sorted(Path("/usr/share/vulkan/icd.d").glob(f"lvp_icd.{os.uname().machine}.json"))
        if not drivers:
            pytest.skip("lavapipe is not installed (mesa-vulkan-drivers)")
        os.environ.setdefault("VK_ICD_FILENAMES", str(drivers[0]))
        try:
            import vulkan as vk
        except (ImportError, OSError):
            pytest.skip("the Vulkan loader or its Python binding is not installed")
        self.vk = vk
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 2, 0))
        self.instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        physical = vk.vkEnumeratePhysicalDevices(self.instance)[0]
        info = vk.VkDeviceCreateInfo(
            pNext=vk.VkPhysicalDeviceVulkan12Features(shaderFloat16=True, shaderInt8=True),
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])],
            pEnabledFeatures=[
                vk.VkPhysicalDeviceFeatures(shaderInt16=True, shaderInt64=True, shaderFloat64=True)
            ],
        )
        self.device = vk.vkCreateDevice(physical, info, None)

    def run(self, code, contents):
        """One workgroup, with one storage buffer. Returns what the buffer holds afterwards."""
        vk, device = self.vk, self.device
        with ExitStack() as cleanup:

            def create(kind, **fields):
                made = getattr(vk, f"vkCreate{kind}")(
                    device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None
                )
                cleanup.callback(getattr(vk, f"vkDestroy{kind}"), device, made, None)
                return made

            size, storage = len(contents), vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
            memory = vk.vkAllocateMemory(device, vk.VkMemoryAllocateInfo(allocationSize=size), None)
            cleanup.callback(vk.vkFreeMemory, device, memory, None)
            buffer = create("Buffer", size=size, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
            vk.vkBindBufferMemory(device, buffer, memory, 0)
            mapped = vk.vkMapMemory(device, memory, 0, size, 0)
            mapped[:] = contents

            stage, compute = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_PIPELINE_BIND_POINT_COMPUTE
            binding = vk.VkDescriptorSetLayoutBinding(
                descriptorType=storage, descriptorCount=1, stageFlags=stage
            )
            set_layout = create("DescriptorSetLayout", pBindings=[binding])
            layout = create("PipelineLayout", pSetLayouts=[set_layout])
            module = create("ShaderModule", codeSize=len(code), pCode=code)
            entry = vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main")
            info = vk.VkComputePipelineCreateInfo(stage=entry, layout=layout)
            pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
            cleanup.callback(vk.vkDestroyPipeline, device, pipeline, None)

            pool = create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(storage, 1)])
            info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
            descriptors = vk.vkAllocateDescriptorSets(device, info)[0]
            whole = [vk.VkDescriptorBufferInfo(buffer, 0, size)]
            write = vk.VkWriteDescriptorSet(
                dstSet=descriptors, descriptorCount=1, descriptorType=storage, pBufferInfo=whole
            )
            vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

            info = vk.VkCommandBufferAllocateInfo(commandPool=create("CommandPool"), commandBufferCount=1)
            commands = vk.vkAllocateCommandBuffers(device, info)[0]
            vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
            vk.vkCmdBindPipeline(commands, compute, pipeline)
            vk.vkCmdBindDescriptorSets(commands, compute, layout, 0, 1, [descriptors], 0, None)
            vk.vkCmdDispatch(commands, 1, 1, 1)
            vk.vkEndCommandBuffer(commands)
            queue = vk.vkGetDeviceQueue(device, 0, 0)
            vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], vk.VK_NULL_HANDLE)
            vk.vkQueueWaitIdle(queue)
            return bytes(mapped)
