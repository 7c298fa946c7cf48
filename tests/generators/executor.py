"""A worker's jobs for test_programs.py."""

import runpy

import torch
from bc_worker import after_loading, build, replay


def eagerly(author, source, example, rounds, conditions):
    _, model = runpy.run_path(author)["_instantiate"](source, traced=True)
    return replay.play(model, example, rounds, conditions, example.get("modes", ["grad"])[0])


def kinds(block):
    found = []
    for node in block.nodes():
        found += [node.kind(), *(kind for inner in node.blocks() for kind in kinds(inner))]
    return found


class Watched:
    """Notes the kinds of node in the graph that each method last ran."""

    def __init__(self, module):
        self.module, self.graphs = module, {}
        self.named_parameters = module.named_parameters

    def __call__(self, *inputs):
        return self.forward(*inputs)

    def __getattr__(self, name):
        def call(*inputs):
            output = getattr(self.module, name)(*inputs)
            self.graphs[name] = kinds(torch._C._last_executed_optimized_graph())
            return output

        return call


def executed(path, example, rounds, conditions):
    module = build.load(path)
    for action in example.get("after_loading", []):
        module = after_loading.apply(action, module, path, None)
    watched = Watched(module)
    replay.play(watched, example, rounds, conditions, example.get("modes", ["grad"])[0])
    return watched.graphs
