"""A script's lines for what an example does with a module after loading it, as worker/after_loading.py does it."""

from bc_suite.golden.record import Action

# Each is put in a script that uses it.
HELPERS = {
    "ExtraFiles": """\
class ExtraFiles:
    def __init__(self, module):
        self.module, self.folder = module, tempfile.TemporaryDirectory()
        self.path = self.folder.name + "/model.pt"

    def __call__(self, *inputs):
        return self.module(*inputs)

    def load_from_path(self, names, as_buffer=False):
        with zipfile.ZipFile(self.path, "w") as zipped:
            for name, data in RECORDS.items():
                zipped.writestr("model/" + name, data)
        files = dict.fromkeys(names, "")
        source = io.BytesIO(open(self.path, "rb").read()) if as_buffer else self.path
        jit_function("load", "_serialization")(source, _extra_files=files)
        return {name: repr(data) for name, data in files.items()}

    def load_from_buffer(self, names):
        return self.load_from_path(names, as_buffer=True)

    def save_to_path(self, files):
        return self.saved(jit_function("save", "_serialization"), self.path, files)

    def save_to_buffer(self, files):
        return self.saved(jit_function("save", "_serialization"), io.BytesIO(), files)

    def save_for_mobile(self, files):
        return self.saved(type(self.module)._save_for_lite_interpreter, self.path, files)

    def saved(self, save, target, files):
        save(self.module, target, _extra_files={k: bytes(v) if isinstance(v, list) else v for k, v in files.items()})
        zipped = zipfile.ZipFile(target)
        return {n.partition("/extra/")[2]: repr(zipped.read(n)) for n in zipped.namelist() if "/extra/" in n}
""",
    "jit_function": """\
def jit_function(name, home):
    return getattr(torch.jit, name, None) or getattr(importlib.import_module("torch.jit." + home), name)
""",
}


def lines(action: Action) -> list[str]:
    """They replace `module`."""
    match action.name:
        case "freeze":
            arguments = f"module, {action.preserved!r}, optimize_numerics={action.optimize_numerics}"
            return [f'module = jit_function("freeze", "_freeze")({arguments})']
        case "optimize_for_inference":
            return [f'module = jit_function("optimize_for_inference", "_freeze")(module, {action.preserved!r})']
        case "save":
            return [
                "saved = io.BytesIO()",
                'jit_function("save", "_serialization")(module, saved)',
                'module = jit_function("load", "_serialization")(io.BytesIO(saved.getvalue()))',
            ]
        case "extra_files":
            return ["module = ExtraFiles(module)"]
