"""The benchmark's floor, run by file path: import torch, then load and run each archive once, checking nothing."""

import contextlib
import pickle
import sys
import warnings

import torch

warnings.simplefilter("ignore")
torch.set_num_threads(1)
load = getattr(torch.jit, "load", None) or torch.jit._serialization.load
with open(sys.argv[1], "rb") as plan:
    archives = pickle.load(plan)
for path, calls in archives:
    with contextlib.suppress(Exception):
        module = load(path)
        for method, inputs in calls:
            getattr(module, method)(*inputs)
