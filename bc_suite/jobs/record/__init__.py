"""`record`: run an archive under the torch you trust, and store a golden beside it."""

from bc_suite.inputs.conversion import Inputs
from bc_suite.inputs.plan import Call, files_read, read_plan
from bc_suite.jobs.record.auto import Missed, guess_plan
from bc_suite.jobs.record.goldens import examples_of, make_golden
from bc_suite.jobs.record.job import record, record_guessed, record_requests, refuse_too_many
from bc_suite.jobs.record.options import RecordOptions
from bc_suite.jobs.record.provoking import Provoking
from bc_suite.jobs.record.recorder import Recorder, Refused
from bc_suite.jobs.record.results import Recording, describe_calls

__all__ = [
    "Call", "Inputs", "Missed", "Provoking", "RecordOptions", "Recorder", "Recording", "Refused",
    "describe_calls", "examples_of", "files_read", "guess_plan", "make_golden", "read_plan",
    "record", "record_guessed", "record_requests", "refuse_too_many",
]  # fmt: skip
