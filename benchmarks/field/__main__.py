"""Play users' situations, and set each printed figure beside the truth on fresh rows."""

import argparse
import sys
from pathlib import Path

import msgspec

from benchmarks.common import results_folder
from benchmarks.field.report import misses, tables
from benchmarks.field.situations import SITUATIONS
from benchmarks.field.trial import Trial, play, with_tripled


def main() -> int:
    """Returns the exit code, which is 1 if a target is missed."""
    parser = argparse.ArgumentParser("python -m benchmarks field", description=__doc__)
    parser.add_argument("--situations", nargs="+", choices=SITUATIONS)
    parser.add_argument("--corpora", nargs="+", help="only these")
    parser.add_argument("--tripled", type=int, default=3, help="draws to replay with 3x the labels")
    parser.add_argument("--draws", type=int, default=8, help="for each situation and corpus")
    parser.add_argument("--seed", type=int, default=0, help="that of the first draw")
    parser.add_argument("--encoder", help="a sentence encoder for every run")
    parser.add_argument("-o", "--output", type=Path, help="the trials so far, to go on from")
    options = parser.parse_args()
    stem = "-".join(filter(None, ["field", options.encoder and Path(options.encoder).name]))
    output = options.output or results_folder() / f"{stem}.jsonl"
    done = _stored(output)
    usual = [name for name, each in SITUATIONS.items() if options.encoder or not each.needs_encoder]
    cases = [
        (situation, corpus, seed)
        for seed in range(options.seed, options.seed + options.draws)
        for situation in options.situations or usual
        for corpus in SITUATIONS[situation].plays
        if corpus in (options.corpora or [corpus])
    ]
    for case in cases:
        is_tripled = SITUATIONS[case[0]].amount and case[2] < options.seed + options.tripled
        if case not in done or (is_tripled and done[case].tripled is None):
            print(*case, file=sys.stderr, flush=True)
            trial = done.get(case) or play(*case, options.encoder)
            done[case] = with_tripled(trial, options.encoder) if is_tripled else trial
            with output.open("ab") as file:
                file.write(msgspec.json.encode(done[case]) + b"\n")
    trials = [done[case] for case in cases]
    missed = list(misses(trials))
    print(tables(trials), "", *(missed or ["Every target is met."]), sep="\n")
    return int(bool(missed))


def _stored(path: Path) -> dict[tuple[str, str, int], Trial]:
    trials = msgspec.json.Decoder(Trial).decode_lines(path.read_bytes()) if path.exists() else []
    return {(each.situation, each.corpus, each.seed): each for each in trials}


if __name__ == "__main__":
    sys.exit(main())
