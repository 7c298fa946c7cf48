"""Spreading work over several workers of one torch."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from bc_suite.readers.requests import Setup
from bc_suite.readers.workers import Torch
from bc_suite.readers.workers import Worker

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
    together: Sequence[int] = (),
    on_done: Callable[[int, Item], None] = lambda done, item: None,
) -> list[Result]:
    """`work` for each item, with the results in order. The first exception stops the rest and is raised here.

    The items at the positions in `together` all go to one worker.
    """
    shared = iter(sorted(set(range(len(items))) - set(together)))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    lock = threading.Lock()

    def drain(queue: Iterator[int]) -> None:
        try:
            with Worker(torch, setup) as worker:
                while not failures:
                    with lock:
                        index = next(queue, None)
                    if index is None:
                        return
                    result = work(worker, items[index])
                    with lock:
                        results[index] = result
                        on_done(len(results), items[index])
        except BaseException as error:
            failures.append(error)

    queues = [chain(together, shared), *[shared] * (min(jobs or min(cores(), 4), len(items)) - 1)]
    # Daemon threads, so that Ctrl-C needn't wait for a slow archive: closing the torch ends their work.
    threads = [threading.Thread(target=drain, args=[queue], daemon=True) for queue in queues]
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
