import pytest
from mlflow.exceptions import MlflowException

from absazoo.experiments import mlflow_store
from absazoo.experiments.mlflow_store import connect
from absazoo.experiments.tracking import ParentRun


def status_for_the_next_command(run):
    mlflow_store._connect.cache_clear()
    return connect()[0].get_run(run.id).info.status


def test_a_live_run_stays_running_and_a_job_reopens_its_run():
    with pytest.raises(ValueError, match="crash"), ParentRun("job", "a1") as first:
        assert status_for_the_next_command(first) == "RUNNING"
        raise ValueError("crash")
    assert status_for_the_next_command(first) == "FAILED"
    with ParentRun("job", "a1") as second:
        assert second.id == first.id
        assert status_for_the_next_command(first) == "RUNNING"
    run = connect()[0].get_run(first.id)
    assert run.info.status == "FINISHED"
    assert not run.data.tags.get("error")


def test_a_run_whose_server_went_away_does_not_stay_running(monkeypatch, caplog):
    def refuse(*_, **__):
        raise MlflowException("connection refused")

    with ParentRun("job", "b2") as run:
        monkeypatch.setattr(connect()[0], "log_batch", refuse)
        run.log_metrics({"score": 1})
        run.log_metrics({"score": 2})
    assert caplog.text.count("connection refused") == 1
    assert status_for_the_next_command(run) == "KILLED"
