"""Archives around a few lines of archived code."""

from textwrap import dedent, indent

from bc_suite import releases
from bc_suite.archive import repickle, write
from bc_suite.archive.craft import Method, craft
from bc_suite.archive.objects import DTYPE_BY_NAME, Global, Instance, Pairs, Storage, StoredTensor
from bc_suite.archive.read import Archive

PARAMETERS = "x: Tensor, y: Tensor"


def format_version(written_by):
    release = releases.minor(written_by)
    return 1 if release < (1, 5) else 2 if release < (1, 6) else 3


def _with_weight(records):
    """The module gets a parameter `weight`, of two zeros."""
    weight = StoredTensor(Storage("data/0", DTYPE_BY_NAME["float32"], "cpu", 2), 0, (2,), (1,), requires_grad=True)
    module = Instance(Global("__torch__", "Crafted"), Pairs([("weight", weight), ("training", False)]))
    code = records["code/__torch__.py"].replace(b"__ = []", b'__ = ["weight"]\n  weight : Tensor', 1)
    return records | {"code/__torch__.py": code, "data.pkl": repickle.dumps(module), "data/0": bytes(8)}


def records_of(body, *, written_by="1.6", in_function=False, parameters=PARAMETERS, returns=None, functions=""):
    """`forward` has the body, or with `in_function` calls a free function that has it."""
    result = f" -> {returns}" if returns else ""
    body = f"# body\n{dedent(body).strip()}\n# end\n"
    if in_function:
        names = ", ".join(part.partition(":")[0] for part in parameters.split(", "))
        functions = f"{dedent(functions)}def free({parameters}){result}:\n{indent(body, '  ')}"
        body = f"return __torch__.free({names})\n"
    code = (
        "class Crafted(Module):\n  __parameters__ = []\n  training : bool\n"
        f"  def forward(self: __torch__.Crafted, {parameters}){result}:\n{indent(body, '    ')}{dedent(functions)}"
    )
    with Archive.from_bytes(craft([Method("return None")], format_version=format_version(written_by))) as shell:
        records = {name: shell.container.read(name) for name in shell.container} | {"code/__torch__.py": code.encode()}
    return _with_weight(records) if "self.weight" in body else records


def archive_of(body, **options):
    return Archive.from_bytes(write.to_bytes("crafted", records_of(body, **options)))
