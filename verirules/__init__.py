"""Prove or refute compiler rewrite rules, and optimize with the proved ones."""

import lazy_loader

# The API is listed in __init__.pyi, and imported on first use: every command and worker starts here.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
