"""Each operator's second case: the dtypes, sizes and layouts on which its kernels branch."""
