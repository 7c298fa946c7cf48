"""Triton model repositories: their layout, their configs, and calling a model as Triton's PyTorch back end does."""
