"""Add a comparison's runs to a record in bench/results, and write the pages from the records.

python -m bench.publish NAME compare svm gcae --dataset mams   # run it, and add it to NAME
python -m bench.publish                                        # only write the pages
"""

import shlex
import subprocess
import sys

from absazoo.reports.comparison.results import Comparison
from bench.publish.pages import write_pages
from bench.publish.records import read_records, with_comparison, write_record


def main(arguments: list[str]) -> None:
    if arguments:
        name, *command = arguments
        output = subprocess.check_output([sys.executable, "-m", "absazoo", *command, "--json"])
        comparison = Comparison.model_validate_json(output)
        earlier = read_records().get(name, [])
        write_record(name, with_comparison(earlier, comparison, shlex.join(["absazoo", *command])))
    write_pages(read_records())


if __name__ == "__main__":
    main(sys.argv[1:])
