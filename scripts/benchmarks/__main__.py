"""Measure wenlei beside its peers, and print Markdown tables."""

import argparse
import os
import platform
import signal
import sys
import tempfile
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import psutil

from benchmarks import processes
from benchmarks.contestants import PEER_MODELS, Bench
from benchmarks.corpora import Corpora
from benchmarks.measurements import SHORT_SECONDS, Failure, Measurements
from benchmarks.rows import GIGABYTE, HEADING, Line, Row, markdown
from benchmarks.sources import SOURCES
from benchmarks.suites import RELEASE_SUITE, SUITES

_PACKAGES = ("wenlei", "pyspark", "jieba", "rjieba", "scikit-learn", "fasttext", "scikit-fuzzy")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add, flag = parser.add_argument, "store_true"
    work = Path(tempfile.gettempdir()) / f"wenlei-bench-{os.getuid()}"
    add("corpora", nargs="?", type=Path, help="the folder of corpora")
    add("names", nargs="*", metavar="SUITE_OR_ROW", help="by default, every suite")
    add("--list", action=flag, help="name the suites and their rows")
    add("--work", type=Path, default=work, help=f"for derived corpora and results ({work})")
    add("--prepare", action=flag, help="make the derived corpora, and time nothing")
    add("--repeat", type=int, default=3, help=f"runs of what takes under {SHORT_SECONDS} s (3)")
    add("--limit", type=int, metavar="ROWS", help="cut each corpus short, to try things out")
    add("--release", type=Path, metavar="DIR", help=f"an unpacked release, for {RELEASE_SUITE}")
    add("--cutoff", action=flag, help="stop a peer once the target is clearly met")
    add("--reuse-accuracy", action=flag, help="keep the peers' models and accuracy from before")
    add("--resume", action=flag, help="keep every result from before, times included")
    return parser


def _select(names: list[str]) -> dict[str, dict[str, Row]]:
    """In the order of SUITES, in which timed runs come before the rows that only borrow them."""
    chosen = {
        suite: {
            name: row
            for name, row in rows.items()
            if name in names or ((suite in names or not names) and not row.only_by_name)
        }
        for suite, rows in SUITES.items()
    }
    return {suite: rows for suite, rows in chosen.items() if rows}


def _conditions(options: argparse.Namespace) -> str:
    memory, cores = psutil.virtual_memory().total / GIGABYTE, len(os.sched_getaffinity(0))
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    text = f"{cores} cores ({platform.machine()}), {memory:.0f} GB. "
    text += f"Python {platform.python_version()}, {packages}."
    if options.limit:
        text += f" Corpora are cut to {options.limit:,} rows, so the targets do not apply."
    return text + (" Includes results of earlier runs." if options.resume else "")


def _run(bench: Bench, chosen: dict[str, dict[str, Row]], conditions: str) -> int:
    def show(text: str) -> None:
        print(text, flush=True)
        with (bench.measurements.work / "tables.md").open("a") as tables:
            print(text, file=tables)

    show(f"\n{conditions}")
    failed = False
    for suite, rows in chosen.items():
        show(f"\n### {suite}\n\n{HEADING}")
        for name, row in rows.items():
            try:
                for line in row.lines(bench):
                    show(markdown(line))
            except Exception as error:  # One broken row must not cost the rest of a long run.
                if not isinstance(error, Failure):
                    traceback.print_exc()
                show(markdown(Line(name, f"{type(error).__name__}: {error}", verdict="**failed**")))
                failed = True
    return int(failed)


def _interrupted(number: int, _: object) -> NoReturn:
    processes.stop_all()
    os._exit(128 + number)  # A plain exit would let waiting threads start their next contestant.


def main() -> int:
    parser = _parser()
    options = parser.parse_intermixed_args()
    if options.list:
        for suite, rows in SUITES.items():
            names = (f"[{name}]" if row.only_by_name else name for name, row in rows.items())
            print(f"{suite}: {' '.join(names)}")
        print(f"Rows in brackets run only when named, and {RELEASE_SUITE} only with --release.")
        return 0
    if unknown := set(options.names).difference(SUITES, *SUITES.values()):
        parser.error(f"no suite or row is called {', '.join(sorted(unknown))}; see --list")
    if options.corpora is None or not all((options.corpora / name).is_dir() for name in SOURCES):
        parser.error(f"name a folder that holds {', '.join(SOURCES)}")
    if options.repeat < 1 or (options.limit is not None and options.limit < 100):
        parser.error("--repeat must be at least 1, and --limit at least 100")
    release = options.release.resolve() if options.release else None
    if release and not (release / "lib" / "wenlei").is_dir():
        parser.error("--release must name a folder that holds lib/wenlei")
    if not release and {RELEASE_SUITE, *SUITES[RELEASE_SUITE]}.intersection(options.names):
        parser.error(f"the rows of {RELEASE_SUITE} need --release DIR")
    work = options.work.resolve() / (f"limit-{options.limit}" if options.limit else "full")
    if work.is_relative_to(Path(__file__).resolve().parents[2]):
        parser.error("--work must lie outside the checkout: the corpora are not ours to commit")

    corpora = Corpora(options.corpora.resolve(), work / "corpora", options.limit)
    if options.prepare:
        corpora.prepare()
        return 0
    measurements = Measurements(work, options.repeat)
    if options.resume or options.reuse_accuracy:
        measurements.recall("" if options.resume else PEER_MODELS, with_times=options.resume)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupted)
    chosen = _select(options.names)
    if not release:
        chosen.pop(RELEASE_SUITE, None)
    selected = {name for rows in chosen.values() for name in rows}
    bench = Bench(corpora, measurements, selected, options.cutoff, release)
    return _run(bench, chosen, _conditions(options))


if __name__ == "__main__":
    sys.exit(main())
