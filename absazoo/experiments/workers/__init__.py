"""Where the heavy work of a command runs: here, in other processes, or on a Ray cluster.

Bookkeeping (MLflow, Optuna, locks, output files) stays in the command's own process, in jobs:
generators that yield a `Task` for each piece of heavy work, and are sent its result.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Any

from pydantic import BaseModel, Field

from absazoo.errors import UserError
from absazoo.experiments.workers.schedule import Here, Workers
from absazoo.validation import validated


class Spread(BaseModel):
    jobs: Annotated[int, Field(ge=1, le=1024)] | None = None
    ray: str | None = None
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    gpus: Annotated[float, Field(ge=0, le=1)] | None = None


@contextmanager
def open_workers(options: dict[str, Any]) -> Iterator[Workers]:
    """Take the keys of `Spread` out of `options`, and fit its hardware to the workers."""
    spread = validated(Spread, {key: options.pop(key, None) for key in Spread.model_fields})
    if spread.gpus is not None and not spread.ray:
        raise UserError("--gpus goes with --ray. On one machine, --jobs shares out the GPUs.")
    workers: Workers
    if spread.ray:
        try:
            from absazoo.experiments.workers.cluster import Cluster
        except ModuleNotFoundError as error:
            raise UserError("--ray needs Ray. Install absazoo with its extra `ray`.") from error
        device = options.get("device", "auto")
        workers = Cluster(spread.ray, spread.jobs, spread.threads or 1, spread.gpus, device)
    elif spread.jobs and spread.jobs > 1:
        from absazoo.experiments.workers.processes import Processes

        workers = Processes(spread.jobs, spread.threads, options.get("device", "auto"))
    else:
        workers = Here(spread.threads)
    with closing(workers):
        options |= workers.hardware(options.get("precision", "auto"))
        yield workers
