"""The findings of `migrate` and of `record --auto`. Most about a model come from the jobs that `migrate` runs."""

from bc_suite.findings.kind import FindingKind

KINDS = [
    FindingKind(
        "method-left-out",
        "warning",
        "`record --auto` found no inputs for a method",
        next_step="To cover it, record with a --plan that gives its inputs.",
    ),
    FindingKind(
        "outputs-blank",
        "warning",
        "With guessed inputs, every output is zero, NaN or empty, which a broken torch could give too",
        next_step="Record it again with real inputs.",
    ),
    FindingKind(
        "call-added",
        "note",
        "`record` added a call that provokes a known change",
        next_step="If the model never gets such values, record it again with --no-provoke --force.",
    ),
    FindingKind(
        "change-not-provoked",
        "note",
        "The file meets a known change that no recorded call was seen to provoke",
        next_step="If your data can provoke it, record that too.",
    ),
    FindingKind(
        "fixed-dropout",
        "warning",
        "The code has dropout on in every mode, as after tracing in training mode",
        next_step="Unless that is meant, export it again after eval(), or migrate it with eval = true in the manifest.",
    ),
    FindingKind(
        "made-for-qnnpack",
        "warning",
        "`record` ran a model that was quantized for qnnpack under another engine",
        next_step="If it is deployed under qnnpack, record it again with --engine qnnpack --force.",
    ),
    FindingKind(
        "manifest-entry-unused",
        "warning",
        "An edited entry of the manifest names no model in the folder",
        next_step="Correct its name, or delete it.",
    ),
    FindingKind(
        "internal-error",
        "error",
        "bc-suite itself failed on one file, and went on to the next",
        next_step="Report it as a bug. record, check or upgrade on that file shows where.",
        verdict="unchecked",
    ),
    FindingKind("model-skipped", "note", "The manifest leaves a file out, so it has no row"),
    FindingKind("not-judged", "note", "Files or models that are not served as TorchScript were copied as they are"),
    FindingKind(
        "file-not-copied",
        "error",
        "A file or folder of the input could not be copied, so the output can't replace it",
        verdict="unchecked",
    ),
    FindingKind(
        "model-missing",
        "error",
        "The manifest of a migrated folder lists a model that is not there, and is not skipped",
        next_step="Run migrate again, which restores it or says why not. To do without it, set skip = true there.",
        verdict="unchecked",
        about_torch=False,
    ),
    FindingKind(
        "bad-config",
        "error",
        "A Triton config.pbtxt is malformed, or does not fit its model",
        next_step="Correct the config in the input folder.",
        verdict="unchecked",
    ),
    FindingKind("version-empty", "warning", "A version folder of a Triton model has no model file in the input"),
    FindingKind(
        "stray-folder",
        "error",
        "The output has a folder that Triton would load as a model or a version, and the input lacks",
        next_step="Move it out of the output folder, or delete it.",
        verdict="unchecked",
    ),
    FindingKind(
        "file-in-the-way",
        "warning",
        "The output folder has a file or a link that no migration of this source wrote, so it was left",
        next_step="Move it away, or give -o another folder.",
    ),
    FindingKind(
        "output-left-over",
        "warning",
        "The output folder holds a file that an earlier run wrote, and this one did not check",
        next_step="Delete it if it is no longer wanted.",
    ),
]
