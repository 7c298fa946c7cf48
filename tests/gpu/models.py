"""The programs that the tests of a GPU share."""

from tests.helpers import plant

NET = """
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.first = torch.nn.Conv2d(8, 32, 3)
            self.second = torch.nn.Linear(32, 16)
        def forward(self, x):
            return self.second(torch.relu(self.first(x)).mean([2, 3]))
    """
ON_GPU = """
    def prepare(model):
        return model.cuda()
    """
GPU_NET = NET + ON_GPU
IMAGES = ("--input", "float32[2,8,12,12]")
X = [("x", "Tensor")]


def with_weight(body, parameters="x"):
    """A module on the GPU that has a `table` of 5 rows."""
    return f"""
    class Model(Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Parameter(torch.ones(5, 4))
        def forward(self, {parameters}):
            return {body}
    {ON_GPU}"""


def on_gpu_only(folder, operator, body):
    """The options that replace a CUDA kernel, as `plant` does a CPU's."""
    path = plant(folder, operator, body, name="gpu_kernel")
    path.write_text(path.read_text().replace("'CPU'", "'CUDA'"))
    return "--import", path
