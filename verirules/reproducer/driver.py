"""Running a compute shader on the installed Vulkan driver."""

from contextlib import ExitStack
from typing import Any

from ..errors import InputError
from .spirv_frame import Needs

_CORE_FEATURES = {"Int16": "shaderInt16", "Int64": "shaderInt64", "Float64": "shaderFloat64"}
_FEATURES_1_1 = {"StorageBuffer16BitAccess": "storageBuffer16BitAccess"}
_FEATURES_1_2 = {
    "Int8": "shaderInt8",
    "Float16": "shaderFloat16",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
}
_FLOAT_CONTROLS_2, _FLOAT_CONTROLS_2_FEATURES = "VK_KHR_shader_float_controls2", 1000528000
_WAIT_NANOSECONDS = 30 * 10**9


class MissingFeatureError(Exception):
    """The device cannot run this shader."""


def _binding() -> Any:
    try:
        import vulkan
    except ImportError:
        raise InputError("running a shader needs the vulkan extra: pip install vulkan") from None
    except OSError:
        raise InputError("running a shader needs the Vulkan loader, which is not installed") from None
    return vulkan


class Driver:
    """That of the first device of Vulkan 1.2 or later that the loader lists. Raises InputError if none."""

    def __init__(self) -> None:
        self.vk = vk = _binding()
        version = vk.VK_MAKE_VERSION(1, 2, 0)
        info = vk.VkInstanceCreateInfo(pApplicationInfo=vk.VkApplicationInfo(apiVersion=version))
        try:
            self.instance = vk.vkCreateInstance(info, None)
            listed = vk.vkEnumeratePhysicalDevices(self.instance)
        except vk.VkError:
            listed = []
        usable = [x for x in listed if vk.vkGetPhysicalDeviceProperties(x).apiVersion >= version]
        if not usable:
            raise InputError("no driver for Vulkan 1.2 or later is installed, or none finds a device")
        self.physical = usable[0]
        self.limits = vk.VkPhysicalDeviceVulkan12Properties()
        whole = vk.VkPhysicalDeviceProperties2(pNext=self.limits)
        vk.vkGetPhysicalDeviceProperties2(self.physical, whole)
        parts = self.limits.driverName, self.limits.driverInfo, whole.properties.deviceName
        self.name = "{} {} on {}".format(*(vk.ffi.string(x).decode(errors="replace") for x in parts))

    def _missing(self, needs: Needs) -> list[str]:
        vk = self.vk
        newer = vk.VkPhysicalDeviceVulkan12Features()
        older = vk.VkPhysicalDeviceVulkan11Features(pNext=newer)
        whole = vk.VkPhysicalDeviceFeatures2(pNext=older)
        vk.vkGetPhysicalDeviceFeatures2(self.physical, whole)
        wanted = [
            (offered, names[capability])
            for offered, names in (
                (whole.features, _CORE_FEATURES),
                (older, _FEATURES_1_1),
                (newer, _FEATURES_1_2),
            )
            for capability in needs.capabilities
            if capability in names
        ]
        wanted += [(self.limits, f"shader{mode}Float{size}") for mode, size in needs.modes]
        missing = [name for offered, name in wanted if not getattr(offered, name)]
        for prefix, limit in (
            ("Denorm", "denormBehaviorIndependence"),
            ("Round", "roundingModeIndependence"),
        ):
            modes = {size: mode for mode, size in needs.modes if mode.startswith(prefix)}
            differ = len({modes.get(size) for size in needs.float_sizes}) > 1
            if differ and getattr(self.limits, limit) != vk.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL:
                missing.append(limit)
        extensions = {x.extensionName for x in vk.vkEnumerateDeviceExtensionProperties(self.physical, None)}
        if "FloatControls2" in needs.capabilities and _FLOAT_CONTROLS_2 not in extensions:
            missing.append(_FLOAT_CONTROLS_2)
        return missing

    def _open(self, needs: Needs, family: int) -> Any:
        vk = self.vk

        def enabled(names: dict[str, str]) -> dict[str, bool]:
            return {names[capability]: True for capability in needs.capabilities if capability in names}

        extensions, last = [], None
        if "FloatControls2" in needs.capabilities:
            # The binding lacks this feature's structure. Any other with one feature has the same layout.
            last = vk.VkPhysicalDeviceHostQueryResetFeatures(_FLOAT_CONTROLS_2_FEATURES, hostQueryReset=True)
            extensions.append(_FLOAT_CONTROLS_2)
        newer = vk.VkPhysicalDeviceVulkan12Features(pNext=last, **enabled(_FEATURES_1_2))
        older = vk.VkPhysicalDeviceVulkan11Features(pNext=newer, **enabled(_FEATURES_1_1))
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, queueCount=1, pQueuePriorities=[1.0])
        info = vk.VkDeviceCreateInfo(
            pNext=older,
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=extensions,
            pEnabledFeatures=[vk.VkPhysicalDeviceFeatures(**enabled(_CORE_FEATURES))],
        )
        return vk.vkCreateDevice(self.physical, info, None)

    def run(self, code: bytes, contents: bytes, needs: Needs) -> bytes:
        """One workgroup, with one storage buffer. Returns what the buffer holds afterwards."""
        if missing := self._missing(needs):
            raise MissingFeatureError(", ".join(missing))
        vk = self.vk
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.physical)
        family = next(at for at, x in enumerate(families) if x.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        with ExitStack() as cleanup:
            device = self._open(needs, family)
            cleanup.callback(vk.vkDestroyDevice, device, None)
            return _Dispatch(vk, self.physical, device, cleanup).run(code, contents, family)


class _Dispatch:
    def __init__(self, vk: Any, physical: Any, device: Any, cleanup: ExitStack) -> None:
        self.vk, self.physical, self.device, self.cleanup = vk, physical, device, cleanup

    def _create(self, kind: str, **fields: Any) -> Any:
        info = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        made = getattr(self.vk, f"vkCreate{kind}")(self.device, info, None)
        self.cleanup.callback(getattr(self.vk, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def _mapped(self, buffer: Any, size: int) -> Any:
        vk, device = self.vk, self.device
        required = vk.vkGetBufferMemoryRequirements(device, buffer)
        offered = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        shared = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        kind = next(
            at
            for at in range(offered.memoryTypeCount)
            if required.memoryTypeBits >> at & 1 and offered.memoryTypes[at].propertyFlags & shared == shared
        )
        info = vk.VkMemoryAllocateInfo(allocationSize=required.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(device, info, None)
        self.cleanup.callback(vk.vkFreeMemory, device, memory, None)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        return vk.vkMapMemory(device, memory, 0, size, 0)

    def _pipeline(self, code: bytes, layout: Any) -> Any:
        vk = self.vk
        module = self._create("ShaderModule", codeSize=len(code), pCode=code)
        entry = vk.VkPipelineShaderStageCreateInfo(
            stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=module, pName="main"
        )
        info = vk.VkComputePipelineCreateInfo(stage=entry, layout=layout)
        pipeline = vk.vkCreateComputePipelines(self.device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        self.cleanup.callback(vk.vkDestroyPipeline, self.device, pipeline, None)
        return pipeline

    def _descriptors(self, buffer: Any, size: int) -> tuple[Any, Any]:
        """A set that holds the buffer, and its layout."""
        vk, storage = self.vk, self.vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
        binding = vk.VkDescriptorSetLayoutBinding(
            descriptorType=storage, descriptorCount=1, stageFlags=vk.VK_SHADER_STAGE_COMPUTE_BIT
        )
        layout = self._create("DescriptorSetLayout", pBindings=[binding])
        pool = self._create("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(storage, 1)])
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        descriptors = vk.vkAllocateDescriptorSets(self.device, info)[0]
        whole = [vk.VkDescriptorBufferInfo(buffer, 0, size)]
        write = vk.VkWriteDescriptorSet(
            dstSet=descriptors, descriptorCount=1, descriptorType=storage, pBufferInfo=whole
        )
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return descriptors, layout

    def run(self, code: bytes, contents: bytes, family: int) -> bytes:
        vk, device, compute = self.vk, self.device, self.vk.VK_PIPELINE_BIND_POINT_COMPUTE
        buffer = self._create("Buffer", size=len(contents), usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        mapped = self._mapped(buffer, len(contents))
        mapped[:] = contents
        descriptors, set_layout = self._descriptors(buffer, len(contents))
        layout = self._create("PipelineLayout", pSetLayouts=[set_layout])
        pipeline = self._pipeline(code, layout)

        pool = self._create("CommandPool", queueFamilyIndex=family)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(device, info)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, compute, pipeline)
        vk.vkCmdBindDescriptorSets(commands, compute, layout, 0, 1, [descriptors], 0, None)
        vk.vkCmdDispatch(commands, 1, 1, 1)
        written = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT
        )
        stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [written], 0, None, 0, None)
        vk.vkEndCommandBuffer(commands)

        finished = self._create("Fence")
        queue = vk.vkGetDeviceQueue(device, family, 0)
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], finished)
        vk.vkWaitForFences(device, 1, [finished], True, _WAIT_NANOSECONDS)
        return bytes(mapped)
