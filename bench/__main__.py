"""Time absazoo and its baselines on the CPU: `python -m bench`. Leave the machine idle."""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

from bench.pages import DOCS, write_table

PARTS = ("machine", "train_spa_rj", "versus_pyabsa", "models", "commands", "scaling", "workers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--pyabsa", type=Path, help="the Python of an environment with PyABSA")
    parser.add_argument("--trained", type=Path, nargs="+", metavar="RUN", help="runs on MAMS terms")
    parser.add_argument("--ray", metavar="ADDRESS", help="a cluster with two cores free")
    parser.add_argument("--write", action="store_true", help="put the tables into the docs")
    options = parser.parse_args()
    if strange := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(strange)}")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    for name in ("MLFLOW_TRACKING_URI", "ABSAZOO_STUDIES"):  # a team's stores get no test runs
        os.environ.pop(name, None)
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["ABSAZOO_HOME"] = scratch
            tables = importlib.import_module(f"bench.{part}").measure(options, Path(scratch))
            for name, table in tables:
                print(f"{name}\n\n{table}", flush=True)
                if options.write:
                    page = "clusters.md" if part == "workers" else "performance.md"
                    write_table(DOCS / page, f"python -m bench {part}: {name}", table)


if __name__ == "__main__":
    main()
