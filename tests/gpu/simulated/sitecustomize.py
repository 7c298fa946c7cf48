"""Run as the simulated device's interpreter starts: loads device.cpp's library, and tells `torch.cuda` of it."""

import ctypes
import importlib.util
import os

_FOLDER = os.environ["SIMULATED_CUDA"]


def _install():
    """Before torch is imported, since it looks for CUDA's hooks only once."""
    (torch_folder,) = importlib.util.find_spec("torch").submodule_search_locations
    ctypes.CDLL(os.path.join(torch_folder, "lib", "libtorch_cpu.so"))
    library = ctypes.CDLL(os.path.join(_FOLDER, "device.so"))
    library.install(os.fsencode(_FOLDER))
    return library


class _Cuda:
    """The part of `torch.cuda` that a CPU build lacks."""

    def __init__(self, library):
        self._library = library
        self._has_started = False
        self._queued_seed = None

    def device_count(self):
        return 0 if os.environ.get("CUDA_VISIBLE_DEVICES") == "" else 1

    def is_available(self):
        return self.device_count() > 0

    def current_device(self):
        return 0

    def _lazy_init(self):
        """torch calls it when Python code first uses the device. An archive's code does not count."""
        self._has_started = True
        if self._queued_seed is not None:
            self.manual_seed_all(self._queued_seed)

    def manual_seed_all(self, seed):
        self._queued_seed = None if self._has_started else seed
        if self._has_started:
            self._library.seed(ctypes.c_uint64(seed))


def _pretend(cuda):
    import torch

    for name in ("device_count", "is_available", "current_device", "_lazy_init", "manual_seed_all"):
        setattr(torch.cuda, name, getattr(cuda, name))
    torch._C._jit_override_can_fuse_on_gpu(False)  # The fuser would compile CUDA source.


_pretend(_Cuda(_install()))
