"""Work on threads that Ctrl-C need not wait for, as it would for a ThreadPoolExecutor's."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

Task = TypeVar("Task")
Answer = TypeVar("Answer")


def map_on_threads(work: Callable[[Task], Answer], tasks: Sequence[Task], threads: int) -> list[Answer]:
    """Each task's answer, in order. The calling thread is one of the `threads`. The first error ends it."""
    waiting = deque(enumerate(tasks))
    answers: dict[int, Answer] = {}
    errors: list[Exception] = []

    def drain() -> None:
        while not errors:
            try:
                number, task = waiting.popleft()
            except IndexError:
                return
            try:
                answers[number] = work(task)
            except Exception as error:
                errors.append(error)

    helpers = [threading.Thread(target=drain, daemon=True) for _ in range(min(threads, len(tasks)) - 1)]
    try:
        for helper in helpers:
            helper.start()
        drain()
    finally:
        waiting.clear()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [answers[number] for number in range(len(tasks))]
