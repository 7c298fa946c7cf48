"""Writer ranges rest on what only some releases write."""

from bc_suite.archive.read import Archive
from bc_suite.changes.writers import writer_range
from bc_suite.golden.corpus import bundled
from tests.helpers import edited, zipped

OLD = bundled() / "1.6.0/module-state.pt"


def span(data):
    writers = writer_range(Archive.from_bytes(data))
    return writers.oldest, writers.newest


def test_words_inside_strings_date_nothing():
    function = b'def f() -> str:\n  return "x: NoneType, _is_full_backward_hook : PlaceholderModule"\n'
    assert span(edited(OLD, ".py", lambda code: code + function)) == span(OLD.read_bytes())
    assert span(OLD.read_bytes())[1] <= (1, 7)


def test_a_frozen_module_is_not_dated_by_the_hook_that_freezing_removes():
    def frozen(root):
        code = (
            f"class M(Module):\n  __parameters__ = []\n  __buffers__ = []\n  training : bool\n"
            f"  def forward(self: {root}.M,\n    x: Tensor) -> Tensor:\n    return torch.angle(x)\n"
        )
        records = {
            "m/data.pkl": f"\x80\x02c{root}\nM\n)\x81}}b.".encode("latin-1"),
            f"m/code/{root.replace('.', '/')}.py": code,
            "m/constants.pkl": b"\x80\x02).",
            "m/version": "3",
        }
        return zipped(records)

    assert span(frozen("__torch__.net")) == ((1, 6), (1, 7))
    assert span(frozen("__torch__.net.___torch_mangle_0")) == ((1, 6), (2, 0))
