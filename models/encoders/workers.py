"""The threads that run the encoders: one for each core, however many questions are under way."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def workers() -> ThreadPoolExecutor:
    return _workers_of(os.getpid())  # a forked process inherits the pool, but none of its threads


@cache
def _workers_of(_process: int) -> ThreadPoolExecutor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores, thread_name_prefix="lastro-encoder")
