"""bc-suite record"""

from pathlib import Path

import click

from bc_suite.cli import common
from bc_suite.findings import EXIT_OK, BcSuiteError
from bc_suite.golden.record import Tolerance
from bc_suite.jobs.record import (
    Call,
    RecordOptions,
    read_plan,
    record,
    record_guessed,
    record_requests,
    refuse_too_many,
)
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, recordings, terminal

_SPECS = """\b
A SPEC is read according to the parameter's type:
  float32[1,512]       a random tensor (also int64[8]=0..100, float32[2]=1)
  quint8(0.1,128)[4]   a quantized one, with its scale and zero point
  16000, 0.5, true     a number or flag; text for a str
  x.npy, x.npz:key     an array; a whole .npz gives every input, or a dict
  '{"a": "int64[2]"}'  JSON for nested values, or a .json file"""


@click.command(
    "record",
    short_help="Run an archive under the torch you trust, and store its golden.",
    help="Run an archive under the torch you trust, and store a golden and a graph snapshot beside it.",
    epilog=_SPECS,
)
@click.argument("archive", type=click.Path(path_type=Path, readable=False))
@click.argument("more_inputs", metavar="", nargs=-1)
@click.option(
    "--input", "-i", "inputs", metavar="SPEC", multiple=True, help="One input; give it once for each parameter."
)
@click.option(
    "--requests",
    metavar="FOLDER",
    type=click.Path(path_type=Path, readable=False),
    help="Real requests: each file or subfolder is one call.",
)
@click.option("--whole-outputs", is_flag=True, help="Keep every value of the requests' outputs, however large.")
@click.option("--auto", is_flag=True, help="Work out inputs for every public method, or for --method.")
@click.option("--method", metavar="NAME", help="The method to call.  [default: forward]")
@click.option(
    "--examples", type=click.IntRange(1), default=1, metavar="N", help="Record N examples, each with new random inputs."
)
@click.option(
    "--steps",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Call N times in a row on one load, for a model with state.",
)
@click.option(
    "--plan",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="JSON that lists examples and their calls, instead of the above.",
)
@click.option("--raises", metavar="PHRASE", help="The call must fail with an error that says this.")
@click.option("--seed", type=int, default=0, help="Seeds the random inputs and torch.  [default: 0]")
@common.tolerance_options
@click.option("--eval", is_flag=True, help="Call eval() on the module first.")
@click.option("--grad", is_flag=True, help="Make float inputs require grad, and record gradients too.")
@click.option("--no-provoke", is_flag=True, help="Add no call that provokes a known change which the file meets.")
@common.condition_options
@click.option("--force", is_flag=True, help="Replace an existing golden.")
@common.torch_options
@common.run_options
@common.memory_option
@common.format_option()
@common.guarded
@common.with_settings
def command(
    archive: Path,
    inputs: tuple[str, ...],
    more_inputs: tuple[str, ...],
    requests: Path | None,
    whole_outputs: bool,
    auto: bool,
    method: str | None,
    examples: int,
    steps: int,
    plan: Path | None,
    raises: str | None,
    form: str,
    seed: int,
    rtol: float | None,
    atol: float | None,
    min_cosine: float | None,
    eval: bool,
    grad: bool,
    no_provoke: bool,
    force: bool,
    settings: RunSettings,
) -> int:
    if more_inputs and len(inputs) != 1:
        raise BcSuiteError(
            f"{more_inputs[0]!r} is out of place",
            next_step="Record one archive at a time, with --input before each input.",
        )
    if requests and (auto or inputs or plan or raises or examples > 1 or steps > 1):
        raise BcSuiteError(
            "--requests gives every call, so it can't be mixed with --auto, --input, --plan, --examples, --steps "
            "or --raises"
        )
    if whole_outputs and not requests:
        raise BcSuiteError("--whole-outputs is for --requests; any other call's outputs are always kept whole")
    if auto and (inputs or plan or raises or examples > 1 or steps > 1):
        raise BcSuiteError(
            "--auto chooses every call, so it can't be mixed with --input, --plan, --examples, --steps or --raises"
        )
    if plan and (inputs or method or raises or examples > 1 or steps > 1):
        raise BcSuiteError(
            "--plan lists every call, so it can't be mixed with --input, --method, --examples, --steps or --raises"
        )
    if plan:
        calls = read_plan(plan)
    else:
        refuse_too_many(examples * steps)
        calls = [[Call(inputs + more_inputs, method=method or "forward", raises=raises)] * steps] * examples
    options = RecordOptions(
        seed=seed,
        tolerance=Tolerance.given(rtol, atol, min_cosine),
        eval=eval,
        grad=grad,
        provoke=not no_provoke,
        force=force,
        input_folder=plan.parent if plan else Path(),
        plan=plan,
        whole_outputs=whole_outputs,
    )
    with terminal.progress() as progress, common.naming(archive), Reader(settings, progress) as reader:
        if requests:
            done = record_requests(reader, archive, requests, method or "forward", options)
        elif auto:
            done = record_guessed(reader, archive, method, options)
        else:
            done = record(reader, archive, calls, options)
    if form == "json":
        terminal.emit(machine.as_json({**vars(done), "golden": str(done.golden)}))
    else:
        terminal.show(recordings.lines(done))
    return EXIT_OK
