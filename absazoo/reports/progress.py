"""Training progress on standard error."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from absazoo.training.history import Epoch, Observer


class TrainingProgress(Observer):
    """A bar on a terminal, and a line per epoch anywhere. Use it as a context manager."""

    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("so far; at most"),
            TimeRemainingColumn(),
            TextColumn("left"),
            console=console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            redirect_stdout=False,
            disable=not console.is_interactive,
        )
        self._task = self._bar.add_task("preparing", total=None)
        self._epochs = self._steps_per_epoch = 1

    def __enter__(self) -> TrainingProgress:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def on_start(self, epochs: int, steps_per_epoch: int) -> None:
        self._epochs, self._steps_per_epoch = epochs, steps_per_epoch
        self._bar.update(
            self._task, total=epochs * steps_per_epoch, description=f"epoch 1/{epochs}"
        )

    def on_step(self) -> None:
        self._bar.advance(self._task)

    def on_epoch(self, epoch: Epoch) -> None:
        parts = [
            f"epoch {epoch.number}/{self._epochs}",
            *([] if epoch.loss is None else [f"loss {epoch.loss:.3f}"]),
            f"val accuracy {epoch.val['accuracy']:.2%}",
            f"macro-F1 {epoch.val['macro_f1']:.2%}",
            *(f"{name} {value:.3g}" for name, value in epoch.tracked.items()),
            f"{epoch.seconds:.0f} s",
        ]
        self._bar.console.print("  ".join(parts))
        coming = min(epoch.number + 1, self._epochs)
        self._bar.update(self._task, description=f"epoch {coming}/{self._epochs}")
        if self._bar.tasks[0].completed < (done := epoch.number * self._steps_per_epoch):
            self._bar.reset(self._task, completed=done)  # resumed: these steps took no time
