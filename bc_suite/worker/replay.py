"""Loading an archive and calling it. Reports what happened, and judges nothing."""

from __future__ import annotations

from contextlib import closing, nullcontext
from functools import partial
from typing import Any, Callable

import torch

from . import (
    after_loading,
    build,
    building,
    bulk,
    deprecations,
    gpu,
    gpu_calls,
    gradients,
    graphs,
    loaders,
    stage,
    values,
)


def message(error: BaseException) -> str:
    text = str(error).strip() or type(error).__name__
    if isinstance(error, UnicodeDecodeError):
        text = error.object.decode(errors="replace")  # torch's message quoted bytes that aren't UTF-8.
    for trace in ("\nframe #0:", "\nException raised from", "\nC++ CapturedTraceback"):
        text = text.partition(trace)[0]
    text = text if len(text) < 20000 else text[:10000] + "\n...\n" + text[-10000:]
    gpu.heed(text)
    return text.encode(errors="backslashreplace").decode()


def _storage(value: Any) -> int | None:
    """Equal for tensors that are views of each other."""
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return None
    storage = value.untyped_storage() if hasattr(value, "untyped_storage") else value.storage()
    return int(storage._cdata)


def _note_aliases(encoded: Any, output: Any, inputs: list[Any]) -> None:
    if isinstance(output, (list, tuple)):
        for item, part in zip(encoded["items"], output):
            _note_aliases(item, part, inputs)
        return
    storage = _storage(output)
    if storage is None or encoded["type"] != "tensor":
        return
    shared = [index for index, value in enumerate(inputs) if _storage(value) == storage]
    if shared:
        encoded["shares"] = shared


def call(
    function: Callable[..., Any],
    request: dict[str, Any],
    differentiate: Callable[[Any, list[Any]], dict[str, Any]] | None = None,
    aliases: bool = False,
) -> dict[str, Any]:
    try:
        built = [building.built(spec) for spec in request.get("inputs", [])]
    except (RuntimeError, TypeError, AttributeError, ValueError, OverflowError) as error:
        return {"error": "cannot build the inputs: " + message(error)}
    inputs = [value for value, _ in built]
    try:
        with deprecations.listening():
            output = function(*inputs)
    except Exception as error:
        return {"error": message(error)}
    bulk.route().checksums = request.get("checksums", ())
    outcome = {"output": values.encode(output, not request.get("metadata_only"))}
    if aliases:
        _note_aliases(outcome["output"], output, inputs)
    for index, (value, before) in enumerate(built):
        if not values.is_unchanged(value, before):
            outcome.setdefault("mutated", {})[index] = values.encode(value)
    if differentiate:
        try:
            outcome["gradients"] = differentiate(output, inputs)
        except bulk.OverLimit:
            raise
        except Exception as error:
            outcome["gradient_error"] = message(error)
    return outcome


def _call_with_gpu(
    device: str | None, function: Callable[..., Any], request: dict[str, Any], *how: Any
) -> dict[str, Any]:
    """Like `call`. Raises Spoiled."""
    method = gpu_calls.synchronised(function)
    outcome = gpu_calls.placed(lambda moved: call(method, moved, *how), request, device)
    error = outcome.get("error") or outcome.get("gradient_error")
    if error and gpu.is_spoiled():
        raise gpu_calls.Spoiled(request, error)
    return outcome


def _method(module: Any, name: str) -> Callable[..., Any]:
    # Calling the module, not its forward, runs its hooks too.
    return lambda *inputs: (module if name == "forward" else getattr(module, name))(*inputs)


def _warm_up(module: Any, example: dict[str, Any], mode: str) -> None:
    """torch 1.0 draws random numbers while it compiles a first call. Its modules keep state only in tensors."""
    state = [(tensor, tensor.clone()) for tensor in module.state_dict().values()]
    play(module, example, 1, {}, mode)
    for tensor, before in state:
        tensor.copy_(before)


def play(
    module: Any, example: dict[str, Any], rounds: int, conditions: dict[str, Any], mode: str = "grad"
) -> dict[str, Any]:
    """An example's calls, `rounds` times over, on a module that is already loaded."""
    seed = example.get("seed", 0)

    def differentiate(output: Any, inputs: list[Any]) -> dict[str, Any]:
        return gradients.of(output, inputs, module, seed)

    wanted = differentiate if conditions.get("gradients") and mode == "grad" else None
    if example.get("once"):
        rounds, wanted = 1, None
    is_inference = mode == "no_grad" and conditions.get("inference_mode", False)
    make = call if gpu.state.beacon is None else partial(_call_with_gpu, conditions.get("device"))
    played: list[list[dict[str, Any]]] = []
    for _ in range(rounds):
        build.reset()
        torch.set_grad_enabled(mode == "grad")
        build.seed(seed)
        outcomes = []
        for request in example["calls"]:
            if "request" in request:
                stage.begin_request(request["request"]["name"])
            method = _method(module, request.get("method", "forward"))
            with build.inference_mode(is_inference):
                outcome = make(method, request, wanted, conditions.get("aliases", False))
            outcomes.append(outcome)
        # Most rounds repeat the first, which is then held, and sent, only once.
        played.append(played[0] if played and outcomes == played[0] else outcomes)
    build.reset()
    if all(outcomes is played[0] for outcomes in played):
        return {"rounds": played[:1], "times": rounds}
    return {"rounds": played}


def _load(path: str, loader: str, conditions: dict[str, Any]) -> Any:
    stage.enter("load")
    with deprecations.listening():
        module = loaders.LOADERS[loader](path, conditions.get("device"))
    if conditions.get("eval"):
        module.eval()
    return module


def _play_after_loading(
    module: Any, path: str, example: dict[str, Any], rounds: int, conditions: dict[str, Any], mode: str
) -> dict[str, Any]:
    """If one of the example's actions raises, that error is every call's outcome."""
    for action in example.get("after_loading", []):
        try:
            module = after_loading.apply(action, module, path, conditions.get("device"))
        except Exception as error:
            outcome = {"error": "{} fails: {}".format(action["name"], message(error))}
            return {"rounds": [[outcome] * len(example["calls"])], "times": rounds}
    return play(module, example, rounds, conditions, mode)


def _replay(
    path: str, examples: list[dict[str, Any]], graph: bool, rounds: int, conditions: dict[str, Any], loader: str
) -> dict[str, Any]:
    """Each example gets a fresh load for each of its modes, on which its calls are played `rounds` times."""
    build.reset()
    deprecations.take()
    engine = conditions.get("engine") if conditions.get("engine_chosen") else None
    is_unoptimised = conditions.get("unoptimised", False)
    optimiser = build.optimiser(on=False) if is_unoptimised else nullcontext()
    with build.engine(engine), build.threads(conditions.get("threads", 1)), optimiser:
        try:
            module = _load(path, loader, conditions)
        except Exception as error:
            return {"load_error": message(error)}
        answer: dict[str, Any] = {"examples": []}
        if graph:
            stage.enter("graph")
            try:
                answer["graphs"] = graphs.describe(module)
            except Exception as error:
                answer["graph_error"] = message(error)
        for example in examples:
            for mode in example.get("modes", ["grad"]):
                # Describing the graphs has optimised the methods that they inline.
                if answer["examples"] or (graph and is_unoptimised):
                    module = _load(path, loader, conditions)
                stage.enter("run")
                if build.IS_1_0:
                    _warm_up(module, example, mode)
                answer["examples"].append(_play_after_loading(module, path, example, rounds, conditions, mode))
    answer["deprecations"] = deprecations.take()
    return answer


def _look_up_inputs(examples: list[dict[str, Any]], inputs: list[Any]) -> None:
    for example in examples:
        for request in example["calls"]:
            request["inputs"] = [inputs[number] for number in request["inputs"]]


def replay_all(
    replays: list[dict[str, Any]], inputs: list[Any], bulk_file: str, most_bytes: int
) -> list[dict[str, Any]] | None:
    """A call gives each of its inputs by its place in `inputs`. None if the results would fill over `most_bytes`.

    A replay that spoils the GPU is the last.
    """
    try:
        with closing(bulk.InFile(bulk_file, most_bytes)) as route, bulk.routed(route), building.remembered():
            answers = []
            for arguments in replays:
                route.spells_numbers = not arguments.pop("as_bytes")
                _look_up_inputs(arguments["examples"], inputs)
                try:
                    answers.append(_replay(**arguments))
                except gpu_calls.Spoiled as spoiled:
                    return [*answers, {"spoiler": spoiled.among(arguments["examples"])}]
            return answers
    except bulk.OverLimit:
        return None
