"""jieba's tokens and tags, computed by Numba kernels on arrays of code points."""
