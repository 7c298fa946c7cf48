"""A case for each operator upgrader, named after it: the old meaning that torch promises to keep."""

from bc_suite.golden.values import Value
from generators.cases import Case, ramp, tensor

_INTEGERS: dict[str, Value] = {"x": tensor([7, -7, 8], "int64"), "y": tensor([2, 2, -3], "int64")}
_FLOATS: dict[str, Value] = {"x": ramp(4), "out": tensor([])}

CASES = [
    Case("upgrader-div_Tensor_0_3", "return torch.div(x, y)", _INTEGERS),
    Case("upgrader-div_Scalar_0_3", "return torch.div(x, 2)", _INTEGERS),
    Case("upgrader-div__Tensor_0_3", "return x.div_(y)", _INTEGERS),
    Case("upgrader-div__Scalar_0_3", "return x.div_(2)", _INTEGERS),
    Case("upgrader-div_out_0_3", "return torch.div(x, y, out=y)", _INTEGERS),
    Case("upgrader-full_0_4", "return torch.full([2], 3)"),
    Case("upgrader-full_out_0_4", "return torch.full([2], 3, out=out)", _FLOATS),
    Case("upgrader-linspace_0_7", "return torch.linspace(0, 1)[:4]"),
    Case("upgrader-linspace_out_0_7", "return torch.linspace(0, 1, out=torch.zeros([100]))[:4]"),
    Case("upgrader-logspace_0_8", "return torch.logspace(0, 1)[:4]"),
    Case("upgrader-logspace_out_0_8", "return torch.logspace(0, 1, out=torch.zeros([100]))[:4]"),
    Case("upgrader-gelu_0_9", "return F.gelu(x)", {"x": ramp(4)}),
    # No release wrote these at a format version that their upgraders apply to.
    *(
        Case(f"upgrader-{name}", f"return torch.{call}", _FLOATS if "gelu" in name else _INTEGERS, how="craft")
        for name, call in {
            "gelu_out_0_9": "gelu(x, out=out)",
            "div_Tensor_mode_0_3": 'div(x, y, rounding_mode="floor")',
            "div_Scalar_mode_0_3": 'div(x, 2, rounding_mode="floor")',
            "div__Tensor_mode_0_3": 'div_(x, y, rounding_mode="floor")',
            "div__Scalar_mode_0_3": 'div_(x, 2, rounding_mode="floor")',
            "div_out_mode_0_3": 'div(x, y, rounding_mode="floor", out=y)',
        }.items()
    ),
]
