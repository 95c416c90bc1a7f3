"""Wall-clock times."""

import statistics
import time
from functools import partial


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(actions, runs):
    return medians_of([partial(seconds, action) for action in actions], runs)


def medians_of(timers, runs):
    """Each timer's median after one warm-up. They take turns, so drift hits all alike."""
    rounds = [[timer() for timer in timers] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
