"""A library with one operator, before and after it gains a field, and the commands that a maintainer would run."""

from click.testing import CliRunner

from generators.__main__ import main

OPTIONS = "ScalarType? dtype=None, Layout? layout=None, Device? device=None"
ZERO_INIT = "bool? zero_init=None"
RIGHT = "torch.zeros(size) if zero_init else torch.ones(size)"


def write_library(folder, field=None, result="torch.ones(size)", *, options=OPTIONS):
    """`result` is the kernel's, from `size` and the field."""
    keywords = ", ".join(filter(None, [options, field]))
    parameter = field.split()[1] if field else "unused=None"
    path = folder / "mylib.py"
    path.write_text(
        "import torch\n"
        "library = torch.library.Library('mylib', 'DEF')\n"
        f"library.define('make(int[] size{', *, ' if keywords else ''}{keywords}) -> Tensor')\n"
        f"def make(size, *, dtype=None, layout=None, device=None, {parameter}):\n"
        f"    return {result}\n"
        "library.impl('make', make, 'CompositeExplicitAutograd')\n"
    )
    return path


def generate(*arguments):
    """The exit code of `python -m generators`, and all that it printed, on one line."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())
