"""Loading an archive and calling it. Reports what happened, and judges nothing."""

from __future__ import annotations

from typing import Any, Callable

from . import build, graphs, stage, values


def message(error: BaseException) -> str:
    text = str(error).strip() or type(error).__name__
    if isinstance(error, UnicodeDecodeError):
        text = error.object.decode(errors="replace")  # torch's message quoted bytes that aren't UTF-8.
    for trace in ("\nframe #0:", "\nException raised from", "\nC++ CapturedTraceback"):
        text = text.partition(trace)[0]
    text = text if len(text) < 20000 else text[:10000] + "\n...\n" + text[-10000:]
    return text.encode(errors="backslashreplace").decode()


def call(function: Callable[..., Any], request: dict[str, Any]) -> dict[str, Any]:
    try:
        inputs = values.decode(request.get("inputs", []))
    except (RuntimeError, TypeError, AttributeError, ValueError, OverflowError) as error:
        return {"error": "cannot build the inputs: " + message(error)}
    before = [values.encode(value) for value in inputs]
    try:
        output = function(*inputs)
    except Exception as error:
        return {"error": message(error)}
    outcome = {"output": values.encode(output, not request.get("metadata_only"))}
    for index, value in enumerate(inputs):
        after = values.encode(value)
        if after != before[index]:
            outcome.setdefault("mutated", {})[index] = after
    return outcome


def _method(module: Any, name: str) -> Callable[..., Any]:
    # Calling the module, not its forward, runs its hooks too.
    return lambda *inputs: (module if name == "forward" else getattr(module, name))(*inputs)


def _warm_up(module: Any, example: dict[str, Any]) -> None:
    """torch 1.0 draws random numbers while it compiles a first call. Its modules keep state only in tensors."""
    state = [(tensor, tensor.clone()) for tensor in module.state_dict().values()]
    _play(module, example, 1)
    for tensor, before in state:
        tensor.copy_(before)


def _play(module: Any, example: dict[str, Any], rounds: int) -> list[list[dict[str, Any]]]:
    played = []
    for _ in range(rounds):
        build.reset()
        build.seed(example.get("seed", 0))
        played.append([call(_method(module, each.get("method", "forward")), each) for each in example["calls"]])
    return played


def replay(path: str, examples: list[dict[str, Any]], graph: bool, rounds: int) -> dict[str, Any]:
    """Each example gets a fresh load, on which its calls are played `rounds` times."""
    build.reset()
    stage.enter("load")
    try:
        module = build.load(path)
    except Exception as error:
        return {"load_error": message(error)}
    answer: dict[str, Any] = {"examples": []}
    if graph:
        stage.enter("graph")
        try:
            answer["graphs"] = graphs.describe(module)
        except Exception as error:
            answer["graph_error"] = message(error)
    for index, example in enumerate(examples):
        if index:
            stage.enter("load")
            module = build.load(path)
        stage.enter("run")
        if build.IS_1_0:
            _warm_up(module, example)
        answer["examples"].append({"rounds": _play(module, example, rounds)})
    return answer
