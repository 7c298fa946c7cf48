"""`matrix`: archives against readers, older and newer."""

from bc_suite.jobs.matrix.job import choose_readers, code_of, matrix
from bc_suite.jobs.matrix.results import Cell, MatrixReport, Row

__all__ = ["Cell", "MatrixReport", "Row", "choose_readers", "code_of", "matrix"]
