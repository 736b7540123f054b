"""Runs a Stan program as thousands of HMC chains on any GPU, or on the CPU where there is none."""

from manychain._native import VERSION as __version__

__all__ = ["__version__"]
