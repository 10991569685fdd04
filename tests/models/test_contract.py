import pytest

from absazoo.data.records import TASKS
from absazoo.model import FittedModel
from absazoo.registry import entries
from absazoo.testing import check_contract


def cases():
    for name, entry in entries().items():
        one_kind = entry.model.needs_context or issubclass(entry.model, FittedModel)
        for encoder in ["transformer"] if one_kind else ["transformer", "vectors"]:
            yield from ((name, task, encoder) for task in TASKS)


@pytest.mark.parametrize(("name", "task", "encoder"), list(cases()))
def test_contract(name, task, encoder, request):
    if entries()[name].model.needs_parse:
        request.getfixturevalue("parser")
    check_contract(name, task, encoder)
