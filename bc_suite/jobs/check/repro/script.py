"""Writing a script that needs only torch, and exits 1 under one that fails a fixture.

It zips the fixture's records in memory: only an archive has a format version, which decides what old calls mean, and
torch 2.16 has no public way to compile one. Text from an archive appears only in string literals.
"""

import keyword
import math
from dataclasses import dataclass
from textwrap import indent

from msgspec.structs import replace

from bc_suite.compare import digests
from bc_suite.golden.record import NO_TF32, Conditions, Example, RecordedCall, Tolerance
from bc_suite.golden.values import STRETCH, List, map_tensors
from bc_suite.jobs.check.repro import actions, requirements
from bc_suite.jobs.check.repro.calls import FailedCall
from bc_suite.locate.repro import SCRIPT_HELPERS
from bc_suite.readers import messages
from bc_suite.readers.replay import LoaderName

_LOAD = """\
RECORDS = {{
{records}}}

def load():
    jit = torch.jit if hasattr(torch.jit, "load") else importlib.import_module("torch.jit._serialization")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, data in RECORDS.items():
            zipped.writestr("model/" + name, data)
"""
_LOADERS = {
    "source": """\
    archive.seek(0)
    return jit.load(archive, map_location={device!r})
""",
    "resaved": """\
    archive.seek(0)
    saved = io.BytesIO()
    jit.save(jit.load(archive, map_location={device!r}), saved)
    saved.seek(0)
    return jit.load(saved, map_location={device!r})
""",
    "bytecode": """\
    return torch._C._load_for_lite_interpreter_from_buffer(archive.getvalue(), torch.device({device!r}))
""",
}
_NEEDS_ACCELERATOR = """\
if not (torch.cuda.is_available() or (hasattr(torch, "accelerator") and torch.accelerator.is_available())):
    print("This needs a machine with an accelerator: torch pins no memory without one.", file=sys.stderr)
    sys.exit(2)
"""
_IN_A_CHILD = """\
if os.fork():  # The child may die of a signal.
    sys.exit("torch crashed or hung" if os.wait()[1] else 0)
signal.alarm({seconds})
"""
_RAISES = """\
try:
    {statement}
except Exception as error:
    if not any(phrase in " ".join(str(error).lower().split()) for phrase in {phrases}):
        raise
    if any(sign in str(error) for sign in {faults}):
        raise
else:
    sys.exit("that should have raised")
"""
# Each is put in a script that uses it. The weights are those of worker/gradients.py.
_HELPERS = {
    "differentiate": """\
def with_grad(name, value):
    if isinstance(value, torch.Tensor):
        return [(name, value)] if value.requires_grad else []
    keys = range(len(value)) if isinstance(value, (list, tuple)) else []
    keys = sorted(value, key=repr) if isinstance(value, dict) else keys
    return [pair for key in keys for pair in with_grad("%s[%r]" % (name, key), value[key])]

def weights(like, seed):
    draw = random.Random(seed).random
    pattern = [(32 + int(draw() * 96)) / (64 if draw() < 0.5 else -64) for _ in range(1021)]
    return torch.tensor([pattern[at % 1021] for at in range(like.numel())], dtype=torch.float64).reshape(like.shape)

def differentiate(output, inputs, seed):
    dense = lambda tensor: tensor if tensor.layout == torch.strided else tensor.to_dense()
    sources = [pair for at, value in enumerate(inputs) for pair in with_grad("input %d" % at, value)]
    sources += [pair for name, value in module.named_parameters() for pair in with_grad("parameter " + name, value)]
    outputs, cotangents = [dense(tensor) for _, tensor in with_grad("", output)], []
    for at, tensor in enumerate(outputs, seed):
        imaginary = 1j * weights(tensor, 2 * at + 1) if "complex" in str(tensor.dtype) else 0
        cotangents.append((weights(tensor, 2 * at) + imaginary).to(tensor.device, tensor.dtype))
    gradients = torch.autograd.grad(outputs, [x for _, x in sources], cotangents, retain_graph=True, allow_unused=True)
    return {name: torch.zeros_like(dense(x)) if g is None else dense(g) for (name, x), g in zip(sources, gradients)}
""",
    "members": """\
def members(value):
    if isinstance(value, torch.Tensor):
        return value.unbind()
    return [value.value] if isinstance(value, enum.Enum) else [item for _, item in sorted(vars(value).items())]
""",
    "checksum": """\
def checksum(tensor):
    import ctypes, zlib
    tensor = (tensor.int_repr().long() if tensor.is_quantized else tensor).resolve_conj().cpu().contiguous()
    return zlib.crc32(ctypes.string_at(tensor.data_ptr(), tensor.numel() * tensor.element_size()))
""",
    "weighted_sum": f"""\
def weighted_sum(tensor, stretch, scale):
    import math
    numbers = tensor.reshape(-1).tolist()
    if tensor.is_complex():
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    draw, total = random.Random(0).random, 0
    for at, number in zip(sorted(range({STRETCH}), key=lambda _: draw()), numbers[stretch * {STRETCH} :]):
        term = max(-{digests.INFINITY}, min(math.asinh(number / scale), {digests.INFINITY}))
        total += ({digests.NAN} if number != number else term) * (1 + at / {STRETCH}) * (-1) ** at
    return total
""",
    "shared": """\
def shared(tensor):
    memory = lambda value: getattr(value, "layout", None) == torch.strided and value.untyped_storage()._cdata
    return [at for at, value in enumerate(inputs) if memory(value) and memory(value) == memory(tensor)]
""",
    **actions.HELPERS,
    **{name: SCRIPT_HELPERS[name] for name in ("drawn", "repeated", "unpacked", "require", "require_close")},
}
_MODULES = ("contextlib", "enum", "io", "os", "random", "signal", "sys", "tempfile", "zipfile")


@dataclass(frozen=True)
class Script:
    """The scripts for the fixture called `name`, as `records` hold it. With `pins`, its calls pin memory."""

    name: str
    records: dict[str, bytes]
    conditions: Conditions
    loader: LoaderName = "source"
    pins: bool = False

    def for_load(self, rejected: list[str]) -> str:
        """With `rejected`, loading must fail, and say one of those phrases."""
        return self._text(_expecting(rejected, "load()"))

    def for_call(self, failure: FailedCall, tolerance: Tolerance | None) -> str:
        example = failure.example
        lines = [_NEEDS_ACCELERATOR] if self.pins or failure.difference.id == "output-pinned" else []
        lines += self._beginning(example) + self._rounds(example, failure.turn)
        lines.append(f"torch.manual_seed({example.seed})")
        for earlier in example.calls[: failure.step]:
            lines += self._unheeded(earlier, example)
        inputs = self._inputs(replace(failure.call, on_cpu=failure.outcome.on_cpu))
        lines += [inputs, *_expecting(failure.expected.raises, self._invocation(failure.call))]
        if failure.difference.id == "gradient-values":
            lines.append(f"gradients = differentiate(output, inputs, {example.seed})")
        return self._text(lines + requirements.lines(failure, tolerance))

    def for_death(self, examples: list[Example], rounds: int, timeout: float) -> str:
        """It makes every call of `examples`, each of which has one mode, or only loads the archive."""
        lines = [_NEEDS_ACCELERATOR] if self.pins and examples else []
        lines.append(_IN_A_CHILD.format(seconds=math.ceil(timeout)))
        if not examples:
            lines.append("with contextlib.suppress(Exception):\n    load()")
        for example in examples:
            lines += self._beginning(example) + self._rounds(example, rounds)
        return self._text(lines)

    def _beginning(self, example: Example) -> list[str]:
        lines = ["module = load()"]
        if self.conditions.eval:
            lines.append("module.eval()")
        for action in example.after_loading:
            lines += actions.lines(action)
        lines.append(f"torch.set_grad_enabled({example.modes == ['grad']})")
        if self.conditions.inference_mode and example.modes == ["no_grad"]:
            lines += ['mode = getattr(torch, "inference_mode", torch.no_grad)()', "mode.__enter__()"]
        return lines

    def _rounds(self, example: Example, rounds: int) -> list[str]:
        """Whole ones, after which torch has optimised the methods and the module's state has moved on."""
        if not rounds:
            return []
        body = [f"torch.manual_seed({example.seed})"]
        for call in example.calls:
            body += self._unheeded(call, example)
        return [f"for _ in range({rounds}):", *(indent(line, "    ") for line in body)]

    def _unheeded(self, call: RecordedCall, example: Example) -> list[str]:
        body = [self._inputs(call), self._invocation(call)]
        if self.conditions.gradients and call.first.gradients:
            body.append(f"differentiate(output, inputs, {example.seed})")
        return ["with contextlib.suppress(Exception):", *(indent(line, "    ") for line in body)]

    def _inputs(self, call: RecordedCall) -> str:
        device = self.conditions.device or "cpu"
        inputs = list(call.inputs)
        for position, value in enumerate(inputs):
            if device != "cpu" and position not in (call.on_cpu or []):
                inputs[position] = map_tensors(value, lambda tensor: replace(tensor, device=device))
        return f"inputs = {requirements.spelled(List(inputs))}"

    def _invocation(self, call: RecordedCall) -> str:
        if self.loader == "bytecode":
            return f"output = module.run_method({call.method!r}, tuple(inputs))"
        if call.method == "forward":
            return "output = module(*inputs)"
        if call.method.isidentifier() and not keyword.iskeyword(call.method):
            return f"output = module.{call.method}(*inputs)"
        return f"output = getattr(module, {call.method!r})(*inputs)"

    def _loading(self) -> str:
        records = "".join(f"    {name!r}: {_literal(name, data)},\n" for name, data in self.records.items())
        return _LOAD.format(records=records) + _LOADERS[self.loader].format(device=self.conditions.device or "cpu")

    def _text(self, lines: list[str]) -> str:
        if self.conditions.engine_chosen:
            lines = [f"torch.backends.quantized.engine = {self.conditions.engine!r}", *lines]
        if self.conditions.tf32 == NO_TF32:
            lines = ['os.environ["NVIDIA_TF32_OVERRIDE"] = "0"', *lines]
        if self.conditions.unoptimised:
            lines = ["torch._C._set_graph_executor_optimize(False)", *lines]
        if self.conditions.threads > 1:
            lines = [f"torch.set_num_threads({self.conditions.threads})", *lines]
        steps = "\n".join(line.rstrip("\n") for line in lines) + "\n"
        helpers: list[str] = []
        for name, text in _HELPERS.items():
            if any(f"{name}(" in user for user in (steps, *helpers)):
                helpers.append(text)
        body = "\n".join([self._loading(), *helpers, steps])
        modules = sorted(["importlib", *(module for module in _MODULES if f"{module}." in body)])
        heading = f"{self.name}: this exits 1 under a torch that has the fault, and 0 under one that does not."
        return f"{heading!r}\nimport {', '.join(modules)}\nimport torch\n\n{body}"


def _expecting(phrases: list[str], statement: str) -> list[str]:
    """With `phrases`, the statement must raise an error that has one of them."""
    if not phrases:
        return [statement]
    faults = messages.unexpected_faults(phrases)
    return [_RAISES.format(statement=statement, phrases=[phrase.lower() for phrase in phrases], faults=faults)]


def _literal(name: str, data: bytes) -> str:
    """Code has a literal for each line, so that it can be read."""
    if not (name.endswith(".py") and data):
        return repr(data)
    lines = "".join(f"        {line!r}\n" for line in data.splitlines(keepends=True))
    return f"(\n{lines}    )"
