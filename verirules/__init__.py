"""Prove or refute compiler rewrite rules, and optimize with the proved ones."""

import sys
from types import ModuleType

import lazy_loader

# The API is listed in __init__.pyi, and imported on first use: every command and worker starts here.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    """Importing a package would bind its name here, and hide a function of that name, such as `compare`."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
