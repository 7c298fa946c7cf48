"""bc-suite gate"""

import click

from bc_suite.cli import common
from bc_suite.jobs.gate import gate
from bc_suite.readers.settings import RunSettings
from bc_suite.report import machine, terminal, text


@click.command(
    "gate",
    short_help="Prove whether a schema change breaks stored archives.",
    help="Compare a candidate's operator schemas with a baseline's, and ask the real loader whether calls that the "
    "baseline saved still load.\n\nThe candidate is a live torch, unless --schemas or --add-field describes it.",
)
@click.option(
    "--baseline", metavar="RELEASE|FILE", help="The schemas that archives were saved under.  [default: the corpus's]"
)
@common.torch_options
@click.option("--schemas", metavar="FILE", help="The candidate: one schema a line, or a native_functions.yaml.")
@click.option(
    "--add-field", metavar="DECL", help="The candidate: one more TensorOptions field, like 'bool? zero_init=None'."
)
@click.option("--all-ops", is_flag=True, help="Every aten operator, not only those that take TensorOptions.")
@click.option("--witness-dir", metavar="DIR", help="Keep the rejected witness archives here.")
@click.option("--corpus", metavar="DIR", help="The corpus that must cover new fields.  [default: the bundled one]")
@common.known_breaks_option
@common.format_option("junit", "github")
@common.verbose_option
@common.guarded
@common.with_settings
def command(
    baseline: str | None,
    settings: RunSettings,
    schemas: str | None,
    add_field: str | None,
    all_ops: bool,
    witness_dir: str | None,
    corpus: str | None,
    known_breaks: str | None,
    form: str,
    verbose: bool,
) -> int:
    with terminal.progress() as progress:
        report = gate(
            baseline=baseline,
            settings=settings,
            schemas=schemas,
            add_field=add_field,
            all_ops=all_ops,
            witness_dir=witness_dir,
            corpus=corpus,
            known_breaks=known_breaks,
            progress=progress,
        )
    if form == "text":
        terminal.show(text.gate_lines(report, verbose=verbose))
    elif form == "json":
        terminal.emit(machine.as_json(report))
    elif form == "junit":
        terminal.emit(machine.as_junit("bc-suite gate", machine.gate_items(report), []))
    else:
        terminal.emit(machine.as_github(machine.gate_items(report), [], text.gate_summary(report)))
    return report.exit_code
