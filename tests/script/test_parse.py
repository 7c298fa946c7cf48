"""Parsing archived code."""

import ast
import copy
import keyword
import tracemalloc

import pytest

from bc_suite.archive.read import Archive
from bc_suite.script import types
from bc_suite.script.parse import MAX_STATEMENT_LENGTH, parse
from bc_suite.script.signature import Signature
from bc_suite.script.source import Source, dotted
from tests.helpers import crafted

HANDWRITTEN = """\
import a.b  # a comment with a ( and a "
class M(Module):
  x : Final[str] = "é ) # :"
  @property
  def f(self,
    y: int=1) -> int:

    if y: return 1
    if y > 2:
      z = [1,
           2]; w = {"a": 1}
    elif y > 1:
      for i in range(3):
        pass
    elif y:
      z = y[1:]
    else:
      with y as c:
        z = 1 + \\
          2
    return z
"""


def described(tree):
    return ast.unparse(tree), [
        (type(node).__name__, *(getattr(node, name) for name in node._attributes)) for node in ast.walk(tree)
    ]


def test_trees_and_positions_are_those_of_pythons_parser(corpus):
    texts = [HANDWRITTEN]
    for path in sorted(corpus.folder.glob("*/net-*.pt")):
        with Archive.open(path) as archive:
            texts += [source.text for source in archive.sources.values()]
    assert len(texts) > 20
    for text in set(texts):
        assert described(copy.deepcopy(parse(text))) == described(ast.parse(text))


def test_all_code_in_the_corpus_is_parsed(corpus):
    unparsed = []
    for path in corpus.folder.glob("[0-9]*/*.pt"):
        with Archive.open(path) as archive:
            unparsed += [path for source in archive.sources.values() if source.tree is None]
    assert unparsed == []


@pytest.mark.parametrize("spelling", ["Tuple[]", "Tuple[()]"])
def test_either_spelling_of_the_empty_tuple_is_one_type(spelling):
    (function,) = parse(f"def f() -> List[{spelling}]:\n  return [()]\n").body
    assert types.annotated(function.returns) == types.list_of(types.EMPTY_TUPLE)


@pytest.mark.parametrize("word", keyword.kwlist)
def test_a_keyword_can_name_an_attribute_or_a_method(word):
    text = f"class M(Module):\n  {word} : int\n  def {word}(self):\n    return torch.neg((self.d.{word}).forward())\n"
    attribute, method = parse(text).body[0].body
    assert (attribute.target.id, method.name) == (word, word)
    assert ast.unparse(method.body[0].value) == f"torch.neg(self.d.{word}.forward())"


def test_a_parameter_with_a_default_can_come_before_one_without():
    head = 'def f(x: List[int]=[1, 2],\n  s: str="é,",\n  y: int,\n  z: int=3) -> int:'
    source = Source("code/a.py", f"{head}\n  return y\n", bare_methods=True)
    assert str(Signature.of(source.functions["code/a.py"]["f"])) == "f(s: str, y: int, z: int = 3) -> int"


@pytest.mark.parametrize("name", ["my-net", "2fast", "modèle"])
def test_a_class_or_a_package_can_be_named_after_any_file(name):
    source = Source("code/__torch__.py", f"class {name}(Module):\n  {name} : __torch__.{name}.{name}\n")
    (declaration,) = source.definitions[f"__torch__.{name}"].body
    assert (declaration.target.id, dotted(declaration.annotation)) == (name, f"__torch__.{name}.{name}")


def test_blocks_can_nest_deeper_than_in_python():
    lines = [f"{' ' * n}if torch.eq(k, {n}):\n{' ' * n} k = 0\n{' ' * n}else:\n" for n in range(400)]
    assert len(Source("code/a.py", "".join(lines) + " " * 400 + "pass\n").operators) == 400


@pytest.mark.parametrize("text", ["f(\n", "else:\n  pass\n", "if x:\ny = 1\n", "x = = 1\n", "x = )\ny = 1\n"])
def test_malformed_code_has_no_tree(text):
    assert parse(text) is None


def test_a_tree_takes_under_50_bytes_for_each_byte_of_code():
    text = "def f(x):\n" + "".join(f"  _{n + 1} = torch.add(_{n}, x, alpha=1)\n" for n in range(2000))
    tracemalloc.start()
    tree = Source("code/a.py", text).tree
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(tree.body[0].body) == 2000 and peak < 50 * len(text)


def test_running_out_of_memory_is_not_taken_for_unparsed_code(cli, tmp_path, monkeypatch):
    path, real = crafted(tmp_path / "model.pt", "return torch.zeros([1])"), ast.parse

    def exhausted(text, *arguments, **keywords):
        if text == "return torch.zeros([1])":
            raise MemoryError
        return real(text, *arguments, **keywords)

    monkeypatch.setattr(ast, "parse", exhausted)
    run = cli("inspect", path)
    assert run.code == 2 and "memory" in run.err


def test_an_overlong_statement_is_refused(cli, tmp_path):
    run = cli("inspect", crafted(tmp_path / "model.pt", f"return [{'1,' * MAX_STATEMENT_LENGTH}]"))
    assert run.code == 2 and "one statement is over the limit" in run.err
