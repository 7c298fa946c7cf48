"""The one place that decides on which device an archive runs, and with that the other conditions of a replay."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bc_suite.archive.read import Archive
from bc_suite.changes import devices
from bc_suite.findings import Finding, make
from bc_suite.golden.record import NO_TF32, Conditions, Golden
from bc_suite.readers.gpus import Gpu
from bc_suite.readers.workers import Torch


@dataclass(frozen=True)
class Placement:
    """The `conditions` to run in. `notes` say so if they are the CPU's only because the GPU fails."""

    conditions: Conditions
    notes: tuple[Finding, ...] = ()


def for_recording(torch: Torch, archive: Archive) -> Placement:
    settings = torch.settings
    conditions = Conditions(
        engine=settings.engine or torch.build.engine,
        engine_chosen=settings.engine is not None,
        unoptimised=settings.no_optimiser,
    )
    needs = devices.needs_of(archive) if torch.build.gpus else devices.GpuNeeds()
    device = settings.device or needs.device
    return _available(torch, replace(conditions, device=device, as_saved=needs.suit(device), tf32=NO_TF32), needs)


def for_checking(torch: Torch, path: Path, golden: Golden | None) -> Placement:
    """The golden's conditions, as far as the settings and this machine allow.

    An engine that nobody chose is left to this torch, as it would be in production.
    """
    settings, build = torch.settings, torch.build
    recorded = (golden.conditions if golden else None) or Conditions()
    chosen = settings.engine or (recorded.engine if recorded.engine_chosen else None)
    if chosen not in build.engines:
        chosen = None
    needs = _needs_of(path, golden) if build.gpus else devices.GpuNeeds()
    if golden and recorded.device is None:
        # Such a golden had its inputs on the CPU, and the archive's tensors where they were saved.
        recorded = replace(recorded, device="cpu", as_saved=needs.in_code or bool(needs.saved_on))
    device = settings.device or recorded.device or needs.device
    is_as_recorded = recorded.uses_gpu and device == recorded.device
    conditions = replace(
        recorded,
        device=device,
        as_saved=recorded.as_saved if is_as_recorded else needs.suit(device),
        tf32=recorded.tf32 if recorded.uses_gpu else NO_TF32,
        recorded_on=None,
        engine=chosen or build.engine,
        engine_chosen=chosen is not None,
        unoptimised=settings.no_optimiser or recorded.unoptimised,
    )
    return _available(torch, conditions, needs)


def for_pinning(torch: Torch) -> Gpu | None:
    """The GPU through which a fixture pins memory, if there is one that works."""
    device = torch.settings.device
    gpu = Gpu(device) if device and device != "cpu" else Gpu()
    return gpu if torch.build.gpus and torch.fault_of(gpu.name) is None else None


def within_reach(torch: Torch, archive: Archive, conditions: Conditions) -> Placement:
    """Conditions that were decided for another torch, as far as this one allows."""
    return _available(torch, conditions, devices.needs_of(archive) if conditions.uses_gpu else devices.GpuNeeds())


def on_cpu(conditions: Conditions) -> Conditions:
    return replace(conditions, device="cpu", as_saved=False, tf32=None)


def moved_to_cpu(golden: Golden, path: Path) -> Golden:
    """For a copy of the archive at `path` that has no GPU in it."""
    conditions = on_cpu(golden.conditions or Conditions())
    return replace(golden, conditions=replace(conditions, recorded_on="cuda" if ran_on_gpu(golden, path) else None))


def ran_on_gpu(golden: Golden, path: Path) -> bool:
    """Whether its results come from one."""
    recorded = golden.conditions
    if recorded and recorded.device:
        return recorded.uses_gpu or recorded.recorded_on is not None
    if golden.writer:
        return False
    # Format 2 left the device out only on a machine with a GPU. Format 1 says nothing of the machine.
    if recorded and _needs_of(path, golden).saved_on:
        return True
    return any(tensor.device == "cuda" for tensor in golden.tensors)


def _needs_of(path: Path, golden: Golden | None) -> devices.GpuNeeds:
    """Only a fixture's golden names a writer, and no fixture needs a GPU for its tensors or its code."""
    if golden and golden.writer:
        return devices.GpuNeeds()
    with Archive.open(path) as archive:
        return devices.needs_of(archive)


def _available(torch: Torch, conditions: Conditions, needs: devices.GpuNeeds) -> Placement:
    """The first GPU stands in for one that this machine lacks, and the CPU for one that fails."""
    build = torch.build
    if not all(map(build.has, needs.saved_on)):
        conditions = replace(conditions, as_saved=False)
    if conditions.device and not build.has(conditions.device):
        conditions = replace(conditions, device="cuda")
    gpu = Gpu.under(conditions) if build.gpus else None
    fault = torch.fault_of(gpu.name) if gpu else None
    if fault:
        note = make("gpu-not-used", f"it ran on the CPU under torch {build.release}, since {fault}")
        return Placement(on_cpu(conditions), (note,))
    return Placement(conditions if gpu else on_cpu(conditions))
