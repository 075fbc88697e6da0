"""Runs a fuzzer's cases, each from its own seed, so that a failure can be had again."""

import argparse
import faulthandler
import random
import time
from collections import Counter
from itertools import count

SLOWEST_CASE = 30  # seconds


def fuzz(case, seeds):
    """How often each outcome came."""
    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[case(random.Random(seed))] += 1
        except BaseException as error:
            error.add_note(f"The seed was {seed}.")
            raise
    return outcomes


def main(case):
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds

    def seeds():
        for seed in count(options.first_seed):
            if time.monotonic() > deadline:
                return faulthandler.cancel_dump_traceback_later()
            faulthandler.dump_traceback_later(SLOWEST_CASE, exit=True)
            yield seed

    outcomes = fuzz(case, seeds())
    print(f"{outcomes.total():,} cases", *sorted(outcomes.items()), sep="\n")
