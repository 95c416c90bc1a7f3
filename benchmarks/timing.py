"""Wall-clock times."""

import statistics
import time


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(actions, runs):
    """Each action's median time after one warm-up. They take turns, so drift hits all alike."""
    rounds = [[seconds(action) for action in actions] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
