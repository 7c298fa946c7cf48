"""The pytest plugin: with --bc-suite or --bc-suite-path, each archive is one test. Otherwise it does nothing."""

import os

import pytest

NODE = "archives"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bc-suite", "TorchScript backward compatibility")
    group.addoption("--bc-suite", action="store_true", help="Make a test of each archive in the bundled corpus.")
    for flag, metavar, action, text in (
        ("path", "PATH", "append", "Make a test of each archive in this file or folder."),
        ("torch", "RELEASE", "store", "Check under this release, installing it on demand."),
        ("python", "EXE", "store", "Check under this interpreter's torch."),
        ("known-breaks", "FILE", "store", "Your own known-breaks file."),
        ("load-library", "LIB", "append", "A shared library of custom operators."),
        ("import", "MODULE", "append", "A module or .py file that registers custom operators."),
        ("device", "cpu|cuda[:N]", "store", "Put each module and its inputs on this device."),
        ("engine", "NAME", "store", "The quantized engine, such as fbgemm or qnnpack."),
    ):
        group.addoption(f"--bc-suite-{flag}", metavar=metavar, action=action, help=text)
    group.addoption(
        "--bc-suite-timeout", metavar="S", type=float, default=120, help="Seconds that one archive may take."
    )
    for flag, text in (
        ("rtol", "Relative tolerance for every float."),
        ("atol", "Absolute tolerance for every float."),
        ("min-cosine", "Also accept an output with this cosine similarity."),
    ):
        group.addoption(f"--bc-suite-{flag}", metavar="X", type=float, help=text)
    for flag, text in (
        ("require-accelerator", "A pinned run without a real accelerator is an error."),
        ("strict", "A fixture whose run was skipped is an error."),
        ("load-only", "Ask only whether each file loads."),
        ("round-trip", "Also save each archive under this torch, load that, and compare."),
    ):
        group.addoption(f"--bc-suite-{flag}", action="store_true", help=text)


def _named_archive(config: pytest.Config, argument: str) -> str | None:
    """The archive that a node id names. Below the root folder, pytest prints ids such as `../archives::net.pt`."""
    node, _, name = argument.partition("::")
    relative = os.path.relpath(config.rootpath / NODE, config.invocation_params.dir)
    return name if name and node in (NODE, relative) else None


def pytest_configure(config: pytest.Config) -> None:
    named = [name for argument in config.args if (name := _named_archive(config, argument))]
    # pytest would look for a file of that name.
    config.args = [argument for argument in config.args if not _named_archive(config, argument)]
    asked = config.getoption("bc_suite") or config.getoption("bc_suite_path")
    only_other_tests = bool(config.args) and all("::" in argument for argument in config.args)
    if named or (asked and not only_other_tests):
        from bc_suite.pytest_plugin.items import Suite

        config.pluginmanager.register(Suite(config, named), "bc-suite-archives")
