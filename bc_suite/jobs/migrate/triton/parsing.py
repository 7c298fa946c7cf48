"""Reading a config.pbtxt with protobuf's parser and Triton's own message."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from bc_suite import files
from bc_suite.findings import BcSuiteError
from bc_suite.jobs.migrate.triton.config import TEXT, VARIABLE, ModelConfig, OtherBackEnd, Port, mistake

_USUAL_FILE = "model.pt"
_DTYPES = {
    "TYPE_BOOL": "bool", "TYPE_UINT8": "uint8", "TYPE_INT8": "int8", "TYPE_INT16": "int16", "TYPE_INT32": "int32",
    "TYPE_INT64": "int64", "TYPE_FP16": "float16", "TYPE_BF16": "bfloat16", "TYPE_FP32": "float32",
    "TYPE_FP64": "float64", "TYPE_STRING": TEXT,
}  # fmt: skip
_SWITCH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_CONTROL_VALUES = {"int32_false_true": "int32", "fp32_false_true": "float32", "bool_false_true": "bool"}
# Whether each control is true in a sequence's first call, and in its last.
_CONTROLS = {"CONTROL_SEQUENCE_START": (1, 0), "CONTROL_SEQUENCE_END": (0, 1), "CONTROL_SEQUENCE_READY": (1, 1)}


def read_config(path: Path, version_files: Collection[str]) -> ModelConfig | OtherBackEnd:
    """`version_files` are the names in the model's version folders, which tell its back end if the config does not."""
    text = files.read_text(path, id="bad-config")
    message = _parsed(path, text)
    other = _other_back_end(message, version_files)
    return OtherBackEnd(other) if other else _Reading(path, text, message).config()


def _parsed(path: Path, text: str) -> Any:
    try:
        from google.protobuf import text_format
        from tritonclient.grpc import model_config_pb2
    except (ImportError, RuntimeError) as error:  # tritonclient turns a missing grpc into the second.
        cause = str(error).partition("\n")[0]
        message = f"{path} is a Triton config, and reading one takes the triton extra ({cause})"
        raise BcSuiteError(message, next_step="pip install 'bc-suite[triton]'") from None
    try:
        return text_format.Parse(text, model_config_pb2.ModelConfig())
    except text_format.ParseError as error:
        line = error.GetLine() or text.rstrip("\n").count("\n") + 1
        cause = re.sub(r"^\d+(:\d+)? : ", "", str(error))
        step = "Correct the config in the input folder. If your Triton takes it, upgrade tritonclient to its version."
        raise mistake(f"{path}:{line}", cause, step) from None


def _other_back_end(message: Any, version_files: Collection[str]) -> str | None:
    if message.HasField("ensemble_scheduling"):
        return "ensemble"
    if message.platform not in ("", "pytorch_libtorch"):
        return str(message.platform)
    if message.backend not in ("", "pytorch"):
        return str(message.backend)
    if message.runtime.endswith(".py"):
        return "pytorch's Python runtime"
    if message.default_model_filename:
        if message.platform or message.backend or message.default_model_filename == _USUAL_FILE:
            return None
    elif _USUAL_FILE in version_files or ("model.py" not in version_files and (message.platform or message.backend)):
        return None
    return "not stated"


def _enum_name(message: Any, field: str) -> str:
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    number = getattr(message, field)
    return str(values[number].name if number in values else number)


class _Reading:
    def __init__(self, path: Path, text: str, message: Any) -> None:
        self._path = path
        self._lines = text.split("\n")
        self._message = message

    def config(self) -> ModelConfig:
        message = self._message
        limit_place = self._place(r"\bmax_batch_size\b")
        if message.max_batch_size < 0:
            raise mistake(limit_place, "max_batch_size must be 0 or more")
        states = message.sequence_batching.state
        inputs = [self._port(each, each.name) for each in message.input]
        inputs += [*self._controls(), *(self._port(state, state.input_name) for state in states)]
        outputs = [self._port(each, each.name) for each in message.output]
        outputs += [self._port(state, state.output_name) for state in states]
        self._require_distinct(inputs)
        file_names = [message.default_model_filename or _USUAL_FILE, *sorted(message.cc_model_filenames.values())]
        return ModelConfig(
            path=self._path,
            file_names=tuple(dict.fromkeys(file_names)),
            batch_limit=message.max_batch_size,
            limit_place=limit_place,
            inputs=tuple(inputs),
            outputs=tuple(outputs),
            inference_mode=self._switch("INFERENCE_MODE", usually=True),
            optimised=not self._switch("DISABLE_OPTIMIZED_EXECUTION", usually=False),
            runs_on=self._instances(),
            unread=self._unread(),
        )

    def _place(self, pattern: str, occurrence: int = 0) -> str:
        """The parser keeps no positions."""
        numbers = []
        for number, line in enumerate(self._lines, 1):
            numbers += [number] * len(re.findall(pattern, line.partition("#")[0]))
        return f"{self._path}:{numbers[min(occurrence, len(numbers) - 1)] if numbers else 1}"

    def _place_of(self, name: str, occurrence: int = 0) -> str:
        is_the_models_too = name == self._message.name
        return self._place(rf"""(?:name|key)\s*:\s*["']{re.escape(name)}["']""", occurrence + is_the_models_too)

    def _dtype(self, declared: Any, name: str) -> str:
        stated = _enum_name(declared, "data_type")
        if stated == "TYPE_INVALID":
            raise mistake(self._place_of(name), f"{name} has no data_type")
        if stated not in _DTYPES:
            raise mistake(self._place_of(name), f"{name} is {stated}, which Triton can't give to a TorchScript model")
        return _DTYPES[stated]

    def _port(self, declared: Any, name: str) -> Port:
        if not name:
            raise mistake(self._place(r"\b(?:input|output)\b"), "an input or an output has no name")
        dtype, place = self._dtype(declared, name), self._place_of(name)
        is_reshaped = hasattr(declared, "reshape") and declared.HasField("reshape")
        dims = tuple(declared.reshape.shape if is_reshaped else declared.dims)
        if not declared.dims:
            raise mistake(place, f"{name} has no dims")
        if any(size < 1 and size != VARIABLE for size in (*declared.dims, *dims)):
            raise mistake(place, f"each size of {name} must be 1 or more, or -1")
        return Port(name, dtype, dims, place, optional=getattr(declared, "optional", False))

    def _controls(self) -> Iterator[Port]:
        for declared in self._message.sequence_batching.control_input:
            name, place = declared.name, self._place_of(declared.name)
            for control in declared.control:
                truths = _CONTROLS.get(_enum_name(control, "kind"))
                if truths is None:  # The sequence's id.
                    yield Port(name, self._dtype(control, name), (1,), place, signals=(1, 1))
                    continue
                stated = [field for field in _CONTROL_VALUES if len(getattr(control, field)) == 2]
                if not stated:
                    raise mistake(place, f"{name} needs a value for false and one for true")
                first, last = (getattr(control, stated[0])[truth] for truth in truths)
                yield Port(name, _CONTROL_VALUES[stated[0]], (1,), place, signals=(first, last))

    def _require_distinct(self, ports: list[Port]) -> None:
        names = [port.name for port in ports]
        for name in names:
            if names.count(name) > 1:
                raise mistake(self._place_of(name, occurrence=1), f"two inputs are called {name}")

    def _switch(self, key: str, *, usually: bool) -> bool:
        if key not in self._message.parameters:
            return usually
        value = self._message.parameters[key].string_value
        if value.lower() not in _SWITCH:
            raise mistake(self._place_of(key), f"{key} must be true or false, not {value!r}")
        return _SWITCH[value.lower()]

    def _instances(self) -> Literal["auto", "cpu", "gpu", "model"]:
        groups = self._message.instance_group
        kinds = {_enum_name(group, "kind") for group in groups}
        if "KIND_GPU" in kinds or any(group.gpus for group in groups):
            return "gpu"
        if kinds == {"KIND_CPU"}:
            return "cpu"
        return "model" if "KIND_MODEL" in kinds else "auto"

    def _unread(self) -> str | None:
        if not self._message.input:
            return "it declares no input"
        if self._message.batch_input or any(each.allow_ragged_batch for each in self._message.input):
            return "it has ragged batches"
        return None
