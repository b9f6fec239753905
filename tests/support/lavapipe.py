"""Runs a compute shader on lavapipe, Mesa's Vulkan driver for the CPU."""

import os
from pathlib import Path

import pytest

from verirules.errors import InputError
from verirules.reproducer.driver import Driver
from verirules.reproducer.spirv_frame import Needs

INVOCATIONS = 64
EVERY_SIZE = Needs(("Int8", "Int16", "Int64", "Float16", "Float64"), (), frozenset())


class Device:
    """Lavapipe is also the driver of the processes that start afterwards."""

    def __init__(self):
        drivers = sorted(Path("/usr/share/vulkan/icd.d").glob(f"lvp_icd.{os.uname().machine}.json"))
        if not drivers:
            pytest.skip("lavapipe is not installed (mesa-vulkan-drivers)")
        os.environ.setdefault("VK_ICD_FILENAMES", str(drivers[0]))
        try:
            self.driver = Driver()
        except InputError as error:
            pytest.skip(str(error))

    def run(self, code, contents, needs=EVERY_SIZE):
        return self.driver.run(code, contents, needs)
