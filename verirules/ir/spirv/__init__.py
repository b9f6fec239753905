"""SPIR-V binaries."""
