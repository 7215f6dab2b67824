"""Read the exports of simulated restaurants, and compare each reading with the true sales.

Prints every seed that is neither read right nor asked about, the tally of verdicts, and how the
files with each trait fared. Ends with status 1 if any seed fails for another reason than the known
limit, or if more than one in five gets a question, by more than the chance of a sample.
"""

import argparse
import functools
import sys
import tempfile
import textwrap
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from restaurants import Export, export
from restaurants.verdict import GOOD, KNOWN_LIMIT, Verdict, judge

MOST_ASKED = 0.2


def check(seed: int, keep: Path | None) -> tuple[Export, Verdict]:
    with tempfile.TemporaryDirectory() as scratch:
        written = export(seed, keep or scratch)
        return written, judge(written)


def print_seed(seed: int, written: Export, verdict: Verdict) -> None:
    read = " or ".join(f"{total:,.2f}" for total in verdict.totals) or "nothing"
    print(f"seed {seed}: {verdict.name}")
    print(f"  traits: {'; '.join(written.traits)}")
    print(f"  header: {textwrap.shorten(' | '.join(written.header), 300)}")
    print(f"  true {sum(written.sales.values()):,.2f}, read {read}")
    print(textwrap.indent(verdict.message, "  "), end="\n\n", flush=True)


def print_tally(tally: Counter) -> None:
    for name, count in tally.most_common():
        print(f"{name:22}{count:6}{count / tally.total():8.1%}")


def print_traits(by_trait: dict[str, Counter]) -> None:
    print(f"\n{'trait':52}{'files':>6}{'asked':>7}{'bad':>7}")
    for trait, tally in sorted(by_trait.items()):
        files = tally.total()
        bad = files - sum(tally[name] for name in GOOD)
        print(f"{trait:52}{files:6}{tally['asked'] / files:7.0%}{bad / files:7.0%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="how many seeds")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the exports here")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    seeds = range(args.first, args.first + args.count)
    tally, by_trait = Counter(), defaultdict(Counter)
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(functools.partial(check, keep=args.keep), seeds)
        for seed, (written, verdict) in zip(seeds, results, strict=True):
            tally[verdict.name] += 1
            for trait in set(written.traits):
                by_trait[trait][verdict.name] += 1
            if verdict.name not in GOOD:
                print_seed(seed, written, verdict)
    print_tally(tally)
    print_traits(by_trait)
    chance = 2 * (args.count * MOST_ASKED * (1 - MOST_ASKED)) ** 0.5  # two standard errors
    too_many = args.count - tally["right"] > MOST_ASKED * args.count + chance
    return int(too_many or bool(tally.keys() - {*GOOD, KNOWN_LIMIT}))


if __name__ == "__main__":
    sys.exit(main())
