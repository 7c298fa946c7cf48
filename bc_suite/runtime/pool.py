"""Spreading work over several workers of one torch."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from bc_suite.runtime.workers import Setup, Torch, Worker

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    torch: Torch,
    work: Callable[[Worker, Item], Result],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    setup: Setup | None = None,
    on_done: Callable[[int, Item], None] = lambda done, item: None,
) -> list[Result]:
    """`work` for each item, in order. The first exception stops the rest and is raised here."""
    queue = enumerate(items)
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    lock = threading.Lock()

    def drain() -> None:
        try:
            with Worker(torch, setup) as worker:
                while not failures:
                    with lock:
                        entry = next(queue, None)
                    if entry is None:
                        return
                    result = work(worker, entry[1])
                    with lock:
                        results[entry[0]] = result
                        on_done(len(results), entry[1])
        except BaseException as error:
            failures.append(error)

    # Daemon threads, so that Ctrl-C needn't wait for a slow archive: closing the torch ends their work.
    threads = [threading.Thread(target=drain, daemon=True) for _ in range(min(jobs or min(cores(), 4), len(items)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]
