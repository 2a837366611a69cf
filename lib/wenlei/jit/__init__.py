"""Numba's kernels: how they are compiled and cached, and their vector intrinsics."""
