"""What every job returns or raises: findings, verdicts, progress and the one root exception."""

from bc_suite.findings.advice import Advice, Option
from bc_suite.findings.finding import BcSuiteError, Finding, count, errors, make
from bc_suite.findings.kind import Severity
from bc_suite.findings.progress import Progress, Step, during, quiet
from bc_suite.findings.verdict import EXIT_INCOMPATIBLE, EXIT_OK, EXIT_UNCHECKED, Verdict, exit_code

__all__ = [
    "EXIT_INCOMPATIBLE", "EXIT_OK", "EXIT_UNCHECKED", "Advice", "BcSuiteError", "Finding", "Option", "Progress",
    "Severity", "Step", "Verdict", "count", "during", "errors", "exit_code", "make", "quiet",
]  # fmt: skip
