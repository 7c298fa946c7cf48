"""A golden: the calls made on an archive under a trusted torch, the conditions, and what came of them."""

import math
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from bc_suite.findings import BcSuiteError
from bc_suite.golden.values import Tensor, Value, map_tensors, tensors_in

FORMAT = 5
_FIRST_ABRIDGED_FORMAT = 4
_FORMAT_WITHOUT_PATHS = 3
_FORMAT_WITHOUT_FLOAT64 = 2
# The profiling executor optimises a method after its first run, so the later rounds run the optimised code.
ROUNDS = 3
GradMode = Literal["grad", "no_grad"]


class _Struct(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    pass


class Tolerance(_Struct, kw_only=True):
    """A float matches if `|seen - expected| <= atol + rtol * |expected|`. A bound left out is its dtype's usual.

    With `min_cosine`, so does a vector that points the same way, to that degree, and is about as long.
    """

    rtol: Annotated[float, msgspec.Meta(ge=0)] | None = None
    atol: Annotated[float, msgspec.Meta(ge=0)] | None = None
    min_cosine: Annotated[float, msgspec.Meta(gt=0, le=1)] | None = None

    @classmethod
    def given(cls, rtol: float | None, atol: float | None, min_cosine: float | None = None) -> "Tolerance | None":
        """What a user's options ask for, or None if they ask for nothing."""
        if any(value is not None and not 0 <= value < math.inf for value in (rtol, atol)):
            raise BcSuiteError("a tolerance must be a finite number, zero or more")
        if min_cosine is not None and not 0 < min_cosine <= 1:
            raise BcSuiteError("the least cosine similarity must be above 0 and at most 1, such as 0.999")
        tolerance = cls(rtol=rtol, atol=atol, min_cosine=min_cosine)
        return None if tolerance == cls() else tolerance

    @property
    def stated(self) -> dict[str, float]:
        return {name: value for name, value in msgspec.structs.asdict(self).items() if value is not None}


class Tf32(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Whether a GPU may keep only 10 bits of each float32 factor: in products of matrices, and in cuDNN."""

    matmul: bool
    cudnn: bool


NO_TF32 = Tf32(matmul=False, cudnn=False)


class Conditions(_Struct, kw_only=True):
    """What a result depends on, besides the archive, the release and an example's grad mode.

    `device` has the inputs, and the archive's tensors too, unless it runs `as_saved`: on a GPU, without `map_location`.
    Older goldens and fixtures may name none, and have no `tf32`. An archive that was moved to the CPU keeps results
    that were `recorded_on` a GPU.

    `training` is the module's mode in the calls, and `eval` says that `eval()` set it. `engine` is the quantized
    engine: torch's default, unless `engine_chosen`. With `gradients`, the outputs are differentiated too. With
    `aliases`, each output says which inputs it shares memory with. `threads` is how many an operator may use. With
    `unoptimised`, torch's optimiser is off. With `inference_mode`, calls without grad are made in that mode.
    """

    device: Annotated[str, msgspec.Meta(pattern=r"^(cpu|cuda(:\d{1,3})?)$")] | None = None
    as_saved: bool = False
    tf32: Tf32 | None = None
    recorded_on: Literal["cuda"] | None = None
    training: bool | None = None
    eval: bool = False
    engine: Annotated[str, msgspec.Meta(pattern=r"^\w+$")] | None = None
    engine_chosen: bool = False
    gradients: bool = False
    aliases: bool = False
    threads: Annotated[int, msgspec.Meta(ge=1, le=64)] = 1
    unoptimised: bool = False
    inference_mode: bool = False

    @property
    def uses_gpu(self) -> bool:
        return self.as_saved or self.device not in (None, "cpu")


class Expected(_Struct, kw_only=True):
    """A call's result; or phrases, one of which its error has.

    `mutated` has the inputs that it changed, by position. `gradients` go by names such as `input 0`.
    """

    output: Value = None
    mutated: dict[int, Value] = {}
    gradients: dict[str, Value] = {}
    raises: list[str] = []

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Expected":
        return Expected(
            output=map_tensors(self.output, change),
            mutated={index: map_tensors(value, change) for index, value in self.mutated.items()},
            gradients={name: map_tensors(value, change) for name, value in self.gradients.items()},
            raises=self.raises,
        )

    def without_grad(self) -> "Expected":
        """What the same call usually gives under `no_grad`."""
        return replace(self, gradients={}).with_tensors(lambda tensor: replace(tensor, requires_grad=False))


class RequestFile(_Struct, kw_only=True):
    """A file or subfolder that holds a call's inputs, and the hash of their values."""

    name: str
    sha256: str


def _requiring_grad(tensor: Tensor) -> Tensor:
    is_float = tensor.dtype.startswith(("float", "bfloat", "complex"))
    return replace(tensor, requires_grad=True) if is_float else tensor


class RecordedCall(_Struct, kw_only=True):
    """One call, and its results in its example's first mode.

    There is one result, or one per round if the module keeps state; none if it could not be recorded. A repeat that
    raised, where the first round did not, is None and is not compared. `no_grad_results` are those of the second mode,
    and are left out where they are the same values. On a GPU, `on_cpu` has the positions of the inputs that stay on
    the CPU; without it, they are found by trial. The inputs of a `request` are never stored.
    """

    method: str = "forward"
    request: RequestFile | None = None
    inputs: list[Value] = []
    metadata_only: bool = False
    on_cpu: list[int] | None = None
    results: list[Expected | None] = []
    no_grad_results: list[Expected | None] = []

    @property
    def first(self) -> Expected:
        return (self.results[0] if self.results else None) or Expected()

    @property
    def tensors(self) -> list[Tensor]:
        return tensors_in(*self.inputs) + self.result_tensors

    @property
    def result_tensors(self) -> list[Tensor]:
        tensors = []
        for result in self.results + self.no_grad_results:
            if result is not None:
                tensors += tensors_in(result.output, *result.mutated.values(), *result.gradients.values())
        return tensors

    def results_without_grad(self) -> list[Expected | None]:
        return self.no_grad_results or [result and result.without_grad() for result in self.results]

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "RecordedCall":
        return replace(self.with_results(change), inputs=[map_tensors(value, change) for value in self.inputs])

    def with_results(self, change: Callable[[Tensor], Tensor]) -> "RecordedCall":
        return replace(
            self,
            results=[result and result.with_tensors(change) for result in self.results],
            no_grad_results=[result and result.with_tensors(change) for result in self.no_grad_results],
        )

    def requiring_grad(self, mutated: Collection[int]) -> "RecordedCall":
        """In each float input but those at the `mutated` positions: torch lets nothing write to such a leaf."""
        inputs = list(self.inputs)
        for index, value in enumerate(self.inputs):
            if index not in mutated:
                inputs[index] = map_tensors(value, _requiring_grad)
        return replace(self, inputs=inputs)


class Action(_Struct, kw_only=True):
    """Something that the torch under test does with a loaded module. The calls are made on what it gives.

    `freeze` and `optimize_for_inference` keep the `preserved` methods and attributes. `save` saves it and loads that.
    `extra_files` gives an object whose methods load and save the archive with extra files.
    """

    name: Literal["freeze", "optimize_for_inference", "save", "extra_files"]
    preserved: list[str] = []
    optimize_numerics: bool = True

    def __str__(self) -> str:
        return self.name if self.optimize_numerics else f"{self.name} without optimize_numerics"


class Example(_Struct, kw_only=True):
    """Calls made in order, on one fresh load for each of `modes`, once each of `after_loading` has been done.

    `requests` is the folder that has their inputs: absolute, but stored as the way to it from the golden. With `once`,
    they are made as a server makes them: in one round, and without gradients. `served_as` are the names that a server's
    config gives the parameters, by which the requests may call them.
    """

    seed: int = 0
    modes: Annotated[list[GradMode], msgspec.Meta(min_length=1, max_length=2)] = msgspec.field(
        default_factory=lambda: ["grad"]
    )
    after_loading: list[Action] = []
    requests: str | None = None
    served_as: list[str] = []
    once: bool = False
    calls: list[RecordedCall]

    def in_mode(self, mode: GradMode) -> "Example":
        """The example in one of its modes alone, with that mode's results."""
        if mode == self.modes[0]:
            calls = [replace(call, no_grad_results=[]) for call in self.calls]
        else:
            calls = [replace(call, results=call.results_without_grad(), no_grad_results=[]) for call in self.calls]
        return replace(self, modes=[mode], calls=calls)

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Example":
        return replace(self, calls=[call.with_tensors(change) for call in self.calls])

    def without_results(self) -> "Example":
        """What a worker needs to play it."""
        calls = [replace(call, results=[], no_grad_results=[]) for call in self.calls]
        return replace(self, requests=None, calls=calls)


class SideFile(_Struct, kw_only=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[^/\\\x00]+\.bin$")]
    sha256: str


class Golden(_Struct, kw_only=True):
    """What `torch` gave for one archive. `writer` is the release that wrote the archive or "crafted", where known."""

    format: int
    sha256: str
    writer: str | None = None
    torch: Annotated[str, msgspec.Meta(pattern=r"^\d{1,6}\.\d{1,6}")]
    build: str
    conditions: Conditions | None = None
    rounds: Annotated[int, msgspec.Meta(ge=1, le=ROUNDS)] = ROUNDS
    tolerance: Tolerance | None = None
    rejected: list[str] = []
    needs_accelerator: bool = False
    side_file: SideFile | None = None
    examples: list[Example] = []

    @property
    def calls(self) -> list[RecordedCall]:
        return [call for example in self.examples for call in example.calls]

    @property
    def tensors(self) -> list[Tensor]:
        tensors = [tensor for call in self.calls for tensor in call.tensors]
        sketched = [part for tensor in tensors if tensor.sketch for part in tensor.sketch.parts]
        return tensors + [tensor.float64 for tensor in tensors if tensor.float64] + sketched

    @property
    def request_folder(self) -> Path | None:
        for example in self.examples:
            if example.requests is not None:
                return Path(example.requests)
        return None

    @property
    def requests(self) -> list[RecordedCall]:
        """A call for each, in order."""
        return list({call.request.name: call for call in self.calls if call.request}.values())

    @property
    def keeps_state(self) -> bool:
        return any(result != call.results[0] for call in self.calls for result in call.results[1:])

    @property
    def least_format(self) -> int:
        """The format to store it in: no newer than it needs, so that a fixture's bytes never change."""
        conditions = self.conditions or Conditions()
        has_actions = any(example.after_loading for example in self.examples)
        if self.request_folder:
            return FORMAT
        if conditions.tf32 or conditions.as_saved or conditions.recorded_on or conditions.inference_mode:
            return FORMAT
        if self.is_abridged or has_actions or conditions.aliases or conditions.threads > 1 or conditions.unoptimised:
            return _FIRST_ABRIDGED_FORMAT
        return _FORMAT_WITHOUT_PATHS if self.has_float64 else _FORMAT_WITHOUT_FLOAT64

    @property
    def is_abridged(self) -> bool:
        if self.format < _FIRST_ABRIDGED_FORMAT:
            return False
        if self.request_folder:
            return True
        # Call by call, since the first one mostly settles it.
        return any(tensor.drawn or tensor.digest for call in self.calls for tensor in call.tensors)

    @property
    def has_float64(self) -> bool:
        return any(tensor.float64 for tensor in self.tensors)

    @property
    def has_gradients(self) -> bool:
        return any(call.first.gradients for call in self.calls)

    @property
    def has_contiguous_inputs(self) -> bool:
        return all(tensor.strides is None for call in self.calls for tensor in tensors_in(*call.inputs))

    def with_tensors(self, change: Callable[[Tensor], Tensor]) -> "Golden":
        """`change` is given every one of `tensors`."""

        def with_counterpart(tensor: Tensor) -> Tensor:
            if tensor.float64:
                tensor = replace(tensor, float64=change(tensor.float64))
            if tensor.sketch:
                tensor = replace(tensor, sketch=tensor.sketch.with_parts(change))
            return change(tensor)

        return replace(self, examples=[example.with_tensors(with_counterpart) for example in self.examples])
