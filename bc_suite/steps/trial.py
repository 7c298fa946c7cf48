"""Holding an archive to its golden under one reader."""

from bc_suite.compare.outputs import Comparison
from bc_suite.golden.record import Golden
from bc_suite.readers.build import Build


def comparison(golden: Golden | None, build: Build) -> Comparison:
    return Comparison(golden.tolerance if golden else None, cuda_as_cpu=build.accelerator != "cuda")
