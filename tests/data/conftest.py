import pytest

from absazoo import UserError
from absazoo.data.dataset import DataOptions, read_splits


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def labels():
    """A file's labels, as (text, aspect, label, span)."""

    def read(path, **options):
        sentences = read_splits(DataOptions(dataset=str(path), **options))["all"]
        return [(s.text, a.name, a.label, a.span) for s in sentences for a in s.aspects]

    return read


@pytest.fixture(scope="session")
def refusal():
    """The message with which a call is refused."""

    def message(function, *arguments, **options):
        with pytest.raises(UserError) as error:
            function(*arguments, **options)
        return str(error.value)

    return message
