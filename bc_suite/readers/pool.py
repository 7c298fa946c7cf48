"""Spreading work over several workers of one torch."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from bc_suite.readers.workers import Torch, Worker

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_MOST_BY_DEFAULT = 4


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    torch: Torch,
    work: Callable[[Worker, Item], Answer],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    on_done: Callable[[int, Item], None] = lambda done, item: None,
) -> list[Answer]:
    """`work` for each item, with the answers in order. The first exception stops the rest and is raised here."""
    queue = iter(range(len(items)))
    answers: dict[int, Answer] = {}
    failures: list[BaseException] = []
    lock = threading.Lock()

    def drain() -> None:
        try:
            with Worker(torch) as worker:
                while not failures:
                    with lock:
                        index = next(queue, None)
                    if index is None:
                        return
                    answer = work(worker, items[index])
                    with lock:
                        answers[index] = answer
                        on_done(len(answers), items[index])
        except BaseException as error:
            failures.append(error)

    workers = min(jobs or min(cores(), _MOST_BY_DEFAULT), len(items))
    # Daemon threads, so that Ctrl-C needn't wait for a slow archive: closing the torch ends their work.
    threads = [threading.Thread(target=drain, daemon=True) for _ in range(workers)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return [answers[index] for index in range(len(items))]
