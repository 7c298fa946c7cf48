"""Opening a torch.export program or an ONNX model, and making it something that `replay` can call."""

from __future__ import annotations

import importlib
import os
from typing import Any

import torch

from . import stage

# Those that torch names otherwise.
_ONNX_DTYPES = {"float": "float32", "double": "float64"}


class _Program:
    """A torch.export program. It is called with every argument by position, keyword ones included."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._load()

    def _load(self) -> None:
        if not hasattr(torch, "export"):
            raise RuntimeError("it is older than torch.export")
        # By name, torch takes only a file that ends in .pt2.
        with open(self._path, "rb") as file:
            self._program = torch.export.load(file)
        self._module = self._program.module()
        self._arguments, self._keywords = self._declared()
        self._as_loaded = [tensor.detach().clone() for tensor in self._state()]

    def _declared(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments and keyword arguments, with the description of each tensor or constant in its place."""
        specs = self._program.graph_signature.input_specs
        leaves = [spec.arg for spec in specs if spec.kind.name == "USER_INPUT"]
        declared: tuple[tuple[Any, ...], dict[str, Any]]
        declared = torch.utils._pytree.tree_unflatten(leaves, self._program.call_spec.in_spec)
        return declared

    def _state(self) -> list[Any]:
        held = [*self._program.state_dict.values(), *self._program.constants.values()]
        return [value for value in held if isinstance(value, torch.Tensor)]

    def describe(self) -> dict[str, Any]:
        signature = self._program.module_call_graph[0].signature
        names = getattr(signature, "forward_arg_names", None) or [""] * len(self._arguments)
        inputs = [self._port(name, spec, is_keyword=False) for name, spec in zip(names, self._arguments)]
        inputs += [self._port(name, spec, is_keyword=True) for name, spec in self._keywords.items()]
        return {"runtime": f"torch {torch.__version__}", "inputs": inputs}

    def _port(self, name: str, spec: Any, is_keyword: bool) -> dict[str, Any]:
        kinds = torch.export.graph_signature
        is_fixed = any(isinstance(leaf, kinds.ConstantArgument) for leaf in torch.utils._pytree.tree_flatten(spec)[0])
        port = {"name": name, "is_keyword": is_keyword, "is_fixed": is_fixed}
        if isinstance(spec, kinds.TensorArgument):
            (example,) = [node.meta["val"] for node in self._program.graph.nodes if node.name == spec.name]
            port.update(dtype=str(example.dtype).rpartition(".")[2], rank=example.dim())
        return port

    def afresh(self) -> _Program:
        """Loading is slow, so it is repeated only if a call has left its mark."""
        if not all(map(torch.equal, self._state(), self._as_loaded)):
            self._load()
        return self

    def named_parameters(self) -> Any:
        return self._module.named_parameters()

    def __call__(self, *inputs: Any) -> Any:
        positional = len(self._arguments)
        return self._module(*inputs[:positional], **dict(zip(self._keywords, inputs[positional:])))


class _Session:
    """An ONNX model. It is called with a tensor for each of its inputs, and gives a tuple of its outputs."""

    def __init__(self, path: str) -> None:
        # Otherwise its import starts to report to its makers.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        self._runtime = importlib.import_module("onnxruntime")
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # By name, since its weights may lie in a file beside it.
        self._session = self._runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._names = [port.name for port in self._session.get_inputs()]

    def describe(self) -> dict[str, Any]:
        inputs = []
        for port in self._session.get_inputs():
            element = port.type[len("tensor(") : -1]
            inputs.append({"name": port.name, "dtype": _ONNX_DTYPES.get(element, element), "rank": len(port.shape)})
        outputs = [port.name for port in self._session.get_outputs()]
        return {"runtime": f"onnxruntime {self._runtime.__version__}", "inputs": inputs, "outputs": outputs}

    def afresh(self) -> _Session:
        return self

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        arrays = [tensor.detach().contiguous().numpy() for tensor in inputs]
        return tuple(map(_from_numpy, self._session.run(None, dict(zip(self._names, arrays)))))


def _from_numpy(output: Any) -> Any:
    if isinstance(output, list):
        return list(map(_from_numpy, output))
    return torch.from_numpy(output.copy())


_opened: list[_Program | _Session] = []


def open_export(path: str, is_onnx: bool) -> dict[str, Any]:
    """What it takes and gives. From now on it is what `opened` returns."""
    stage.enter("load")
    try:
        _opened[:] = [_Session(path) if is_onnx else _Program(path)]
        return _opened[0].describe()
    except Exception as error:
        lacks_runtime = isinstance(error, ImportError) and error.name == "onnxruntime"
        return {"error": _with_causes(error), "lacks_runtime": lacks_runtime}


def _with_causes(error: BaseException) -> str:
    text = str(error).strip() or type(error).__name__
    if error.__cause__:
        text = f"{_with_causes(error.__cause__)}\n{text}"
    return text.encode(errors="backslashreplace").decode()


def opened(path: str, device: str | None) -> Any:
    return _opened[0].afresh()
