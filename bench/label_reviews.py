"""CPU time and peak memory of one `absazoo predict` command, for each number of reviews.

    python -m bench.label_reviews RUN 10000 100000

The reviews are one to three demo sentences. Each sentence is given a visit number, so that none
repeats and no answer can be reused.
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from absazoo.data.dataset import DataOptions, load_dataset


def write_reviews(file: Path, count: int) -> None:
    texts = [sentence.text for sentence in load_dataset(DataOptions(dataset="demo")).train]
    chance = random.Random(0)
    with file.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["id", "review"])
        for number in range(count):
            sentences = chance.sample(texts, chance.randint(1, 3))
            table.writerow([f"{number:06}", " ".join(f"Visit {number}: {it}" for it in sentences)])


def measure(run: str, count: int, suffix: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        source, output, report = (Path(scratch, it) for it in ("in.csv", f"out.{suffix}", "r.html"))
        write_reviews(source, count)
        arguments = ["predict", run, source, "--output", output, "--report", report]
        command = [sys.executable, "-m", "absazoo", *map(str, arguments), "--device", "cpu"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("absazoo predict failed")
    seconds = usage.ru_utime + usage.ru_stime
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"| {count:,} | {suffix} | {seconds:.0f} | {count / seconds:.0f} | {peak_mb:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--format", default="xlsx", choices=["csv", "xlsx", "jsonl", "parquet"])
    options = parser.parse_args()
    print("| Reviews | Output | CPU seconds | Reviews per CPU second | Peak memory, MB |")
    print("| ---: | --- | ---: | ---: | ---: |")
    for count in options.counts:
        print(measure(options.run, count, options.format), flush=True)


if __name__ == "__main__":
    main()
