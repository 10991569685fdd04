import signal

import pytest

from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.tracking import ParentRun


def test_ctrl_c_waits_for_a_write_to_mlflow_to_end(request):
    # A process that was started in the background inherits an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    class Interrupting:
        def __float__(self):
            signal.raise_signal(signal.SIGINT)
            return 0.5

    with pytest.raises(KeyboardInterrupt), ParentRun("interrupted", "51") as run:
        run.log_metrics({"score": Interrupting()})
    logged = connect()[0].get_run(run.id)
    assert (logged.data.metrics, logged.info.status) == ({"score": 0.5}, "KILLED")
