"""Which of `forward`'s parameters each declared input is for, and which of its results each declared output is."""

from collections.abc import Mapping
from dataclasses import dataclass

from bc_suite.archive.read import Archive
from bc_suite.findings import BcSuiteError, count
from bc_suite.golden import values
from bc_suite.golden.record import RecordedCall
from bc_suite.golden.values import Value
from bc_suite.jobs.migrate.triton.config import TEXT, ModelConfig, Port, mistake
from bc_suite.script.signature import Signature


@dataclass(frozen=True)
class Binding:
    """`ports` are the inputs in the order of `forward`'s parameters, unless it takes them all in one dict."""

    config: ModelConfig
    signature: Signature
    ports: tuple[Port, ...]
    as_dict: bool

    @classmethod
    def of(cls, config: ModelConfig, archive: Archive) -> "Binding":
        """Raises BcSuiteError if the config doesn't fit the model."""
        function = archive.root.functions.get("forward")
        if function is None:
            raise mistake(str(config.path), "the model has no forward that can be read, and Triton calls only that")
        signature = Signature.of(function)
        if [parameter.type.name for parameter in signature.parameters] == ["Dict"]:
            return cls(config, signature, config.inputs, as_dict=True)
        return cls(config, signature, _in_order(config, signature), as_dict=False)

    def inputs(self, given: Mapping[str, Value]) -> list[Value]:
        present = [port.name for port in self.ports if port.name in given]
        if self.as_dict:
            return [values.Dict([(name, given[name]) for name in present])]
        return [given[name] for name in present]

    def by_name(self, call: RecordedCall) -> dict[str, Value]:
        """The declared inputs that a call gives."""
        names = [port.name for port in self.ports]
        if call.method != "forward" or call.first.raises:
            return {}
        if not self.as_dict:
            return dict(zip(names, call.inputs, strict=False))
        pairs = call.inputs[0].items if call.inputs and isinstance(call.inputs[0], values.Dict) else []
        return {key: item for key, item in pairs if isinstance(key, str) and key in names}

    def is_request(self, call: RecordedCall, batch: int | None) -> bool:
        """Whether Triton could make the call, for a batch of that size."""
        given = self.by_name(call)
        for port in self.ports:
            form = form_of(given.get(port.name))
            if form is None and port.optional and given:
                continue
            if form is None or form.dtype != port.dtype or not port.allows(form.shape, batch):
                return False
        return True

    def could_be_sent(self, call: RecordedCall) -> bool:
        """Whether it is a request for any batch that the config allows."""
        if not self.config.batch_limit:
            return self.is_request(call, None)
        form = form_of(next(iter(self.by_name(call).values()), None))
        batch = form.shape[0] if form and form.shape else 0
        return 1 <= batch <= self.config.batch_limit and self.is_request(call, batch)

    @property
    def needed(self) -> list[Port]:
        """The inputs of the smallest request that `forward` can take."""
        if self.as_dict:
            return [port for port in self.ports if not port.optional]
        ports = list(self.ports)
        while len(ports) > self.signature.required and ports[-1].optional:
            ports.pop()
        return ports

    def output(self, port: Port, result: Value) -> Value:
        """None if the result has nothing for it."""
        if isinstance(result, values.Dict):
            return next((item for key, item in result.items if key == port.name), None)
        results = result.items if isinstance(result, values.Tuple) else [result]
        outputs = self.config.outputs
        is_numbered = all(each.index is not None for each in outputs)
        position = port.index if is_numbered else outputs.index(port)
        return results[position] if position is not None and position < len(results) else None


def form_of(value: Value) -> values.Tensor | None:
    """A tensor with the dtype and shape that Triton sees in a value. None if Triton has no place for it."""
    if isinstance(value, values.List) and all(isinstance(item, str) for item in value.items):
        return values.Tensor(TEXT, [len(value.items)])
    return value if isinstance(value, values.Tensor) else None


def _in_order(config: ModelConfig, signature: Signature) -> tuple[Port, ...]:
    by_position: dict[int, Port] = {}
    for port, position in _positions(config, signature).items():
        if position >= len(signature.parameters):
            takes = count(len(signature.parameters), "input")
            raise _misfit(port, signature, f"{port.name} is for input {position}, and the model takes {takes}")
        if position in by_position:
            raise _misfit(port, signature, f"{port.name} and {by_position[position].name} are for the same input")
        by_position[position] = port
    for position in range(max(signature.required, max(by_position) + 1)):
        if position not in by_position:
            raise _misfit(
                config.inputs[0], signature, f"no input is declared for {signature.parameters[position].name}"
            )
    return tuple(by_position[position] for position in sorted(by_position))


def _positions(config: ModelConfig, signature: Signature) -> dict[Port, int]:
    """By the parameters' names if all match, else by `NAME__N` if all match, else in order. A control goes by its N."""
    names = [parameter.name for parameter in signature.parameters]
    ports = [port for port in config.inputs if port.signals is None]
    if all(port.name in names for port in ports):
        positions = {port: names.index(port.name) for port in ports}
    elif all(port.index is not None for port in ports):
        positions = {port: port.index or 0 for port in ports}
    else:
        positions = {port: position for position, port in enumerate(ports)}
    for port in config.inputs:
        if port.signals is None:
            continue
        if port.index is None:
            raise _misfit(port, signature, f"the control input {port.name} must be called NAME__N")
        positions[port] = port.index
    return positions


def _misfit(port: Port, signature: Signature, problem: str) -> BcSuiteError:
    return mistake(port.place, f"{problem}: {signature}")
