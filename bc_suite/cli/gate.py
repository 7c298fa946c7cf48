"""bc-suite gate"""

import click

from bc_suite.cli import common
from bc_suite.jobs.gate import GateOptions, gate
from bc_suite.readers.reader import Reader
from bc_suite.readers.settings import RunSettings
from bc_suite.report import gate as render
from bc_suite.report import machine, terminal


@click.command(
    "gate",
    short_help="Prove whether a schema change breaks stored archives.",
    help="Compare a candidate's operator schemas with a baseline's, and ask the real loader and lite interpreter "
    "whether calls that the baseline saved still work.\n\n"
    "The candidate is a live torch, unless --schemas or --add-field describes it.",
)
@click.option(
    "--baseline",
    metavar="RELEASE|FILE",
    help="The schemas that archives were saved under: a release, or a file as for --schemas.  [default: the corpus's]",
)
@click.option("--from-python", metavar="EXE", help="The baseline is this interpreter's torch, such as the base build.")
@common.torch_options
@click.option("--schemas", metavar="FILE", help="The candidate: one schema a line, or a native_functions.yaml.")
@click.option(
    "--add-field",
    metavar="DECL",
    help="The candidate: one more TensorOptions field, like 'bool? zero_init=None'. It goes last, since mobile "
    "bytecode passes arguments by position.",
)
@click.option("--after", metavar="ARGUMENT", help="Put that field after this argument, where there is one.")
@click.option(
    "--all-ops", is_flag=True, help="Every operator and custom class, not only operators that take TensorOptions."
)
@click.option("--forward", is_flag=True, help="A new call that the baseline can't load is an error.")
@click.option("--witness-dir", metavar="DIR", help="Keep the witness archives that show a break here.")
@click.option("--corpus", metavar="DIR", help="The corpus that must cover new fields.  [default: the bundled one]")
@common.known_breaks_option
@common.run_options
@common.format_option("junit", "github")
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    settings: RunSettings,
    baseline: str | None,
    from_python: str | None,
    schemas: str | None,
    add_field: str | None,
    after: str | None,
    all_ops: bool,
    forward: bool,
    witness_dir: str | None,
    corpus: str | None,
    known_breaks: str | None,
    form: str,
    verbose: bool,
) -> int:
    options = GateOptions(
        baseline=baseline,
        from_python=from_python,
        schemas=schemas,
        add_field=add_field,
        after=after,
        all_ops=all_ops,
        forward=forward,
        witness_dir=witness_dir,
        corpus=corpus,
        known_breaks=known_breaks,
    )
    with terminal.progress() as progress, Reader(settings, progress) as reader:
        report = gate(reader, options)
    if form == "text":
        terminal.show(render.lines(report, verbose=verbose))
    elif form == "json":
        terminal.emit(machine.as_json(report))
    elif form == "junit":
        terminal.emit(machine.as_junit("bc-suite gate", machine.gate_items(report), []))
    else:
        terminal.emit(machine.as_github(machine.gate_items(report), [], render.summary(report)))
    return report.exit_code
