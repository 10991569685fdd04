import json
import signal

import pytest

from absazoo.inference import predictor

ROWS = 12
SMALL_CHUNKS = "import absazoo.inference.predictor as p; p._CHUNK_ROWS = 4"
# Kills the process just after the n-th call of a function.
KILL = """
import importlib
owner = importlib.import_module({module!r})
*path, name = {name!r}.split(".")
owner = getattr(owner, path[0]) if path else owner
original, calls = getattr(owner, name), []
def killing(*args, **kwargs):
    result = original(*args, **kwargs)
    calls.append(1)
    if len(calls) == {calls}:
        os.kill(os.getpid(), {signal})
    return result
setattr(owner, name, killing)
"""


@pytest.fixture
def command(keywords, plugin, tmp_path, monkeypatch):
    monkeypatch.setattr(predictor, "_CHUNK_ROWS", 4)
    (source := tmp_path / "in.txt").write_text("".join(f"Great soup {n}\n" for n in range(ROWS)))
    files = ["--output", tmp_path / "out.jsonl", "--report", tmp_path / "report.html"]
    return ["predict", keywords(), source, *files, "--plugin", plugin]


@pytest.fixture
def labelled(monkeypatch):
    """The texts that this process labels. At `fail_at` of them, it is interrupted."""

    class Texts(list):
        fail_at = None

    texts, label_chunk = Texts(), predictor.label_chunk

    def spy(scorer, questions):
        if len(texts) == texts.fail_at:
            texts.fail_at = None
            raise KeyboardInterrupt
        texts.extend(question.text for question in questions)
        return label_chunk(scorer, questions)

    monkeypatch.setattr(predictor, "label_chunk", spy)
    return texts


def assert_complete(folder):
    records = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    expected = [(n, f"Great soup {n}") for n in range(ROWS)]
    assert [(it["row"], it["quote"]) for it in records] == expected
    assert f"Opinions: {ROWS}." in (folder / "report.html").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["in.txt", "out.jsonl", "report.html"]


@pytest.mark.parametrize(
    ("module", "name", "calls", "number", "left"),
    [
        ("absazoo.inference.predictor", "label_chunk", 1, signal.SIGKILL, 12),
        ("absazoo.inference.answer_store", "AnswerStore.keep", 2, signal.SIGKILL, 4),
        ("absazoo.inference.answer_store", "AnswerStore.keep", 1, signal.SIGTERM, 8),
        ("absazoo.experiments.destinations", "write_text", 1, signal.SIGKILL, 0),  # a receipt
        ("absazoo.experiments.predict", "publish", 1, signal.SIGKILL, 0),
        ("absazoo.experiments.destinations", "write_text", 2, signal.SIGKILL, 0),
        ("shutil", "rmtree", 1, signal.SIGKILL, 0),
        ("absazoo.experiments.predict", "Job.run", 1, signal.SIGKILL, 0),
    ],
)
def test_after_a_kill_the_same_command_carries_on(
    command, start, cli, labelled, tmp_path, module, name, calls, number, left
):
    kill = KILL.format(module=module, name=name, calls=calls, signal=int(number))
    killed = start(*command, prelude=SMALL_CHUNKS + kill).wait()
    assert killed.status in (-number, 130), killed.stderr
    done = cli(*command)
    assert done.status == 0, done.stderr
    assert len(labelled) == left
    assert_complete(tmp_path)


def test_a_changed_input_model_or_aspect_is_refused(command, cli, keywords, labelled, tmp_path):
    labelled.fail_at = 8
    assert cli(*command).status == 130
    assert not (tmp_path / "out.jsonl").exists()
    original = (source := tmp_path / "in.txt").read_text()
    source.write_text(original.replace("11", "eleven"))
    refusals = [cli(*command)]
    source.write_text(original)
    refusals += [cli(*command, "--aspect", "food")]
    refusals += [cli("predict", keywords(temperature=2.0), *command[2:])]
    for refusal, cause in zip(refusals, ("input", "aspects", "model"), strict=True):
        assert refusal.status == 2 and cause in refusal.stderr.partition("differs in")[2]
    assert cli(*command).status == 0 and len(labelled) == ROWS
    assert_complete(tmp_path)


def test_a_damaged_work_folder_is_named(command, cli, labelled, tmp_path):
    labelled.fail_at = 4
    cli(*command)
    next(tmp_path.rglob("*.sqlite")).write_text("no database" * 100)
    done = cli(*command)
    assert done.status == 2 and "out.jsonl.partial" in done.stderr and "Delete" in done.stderr


def test_a_full_disk_loses_no_answer(command, start, cli, labelled, tmp_path):
    lines = [f"Great soup {n} {'x' * 2000}\n" for n in range(100)]
    (tmp_path / "in.txt").write_text("".join(lines))
    limit = "\nimport resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    full = start(*command, prelude=SMALL_CHUNKS + limit).wait()
    assert full.status > 0 and "disk" in full.stderr and "Traceback" not in full.stderr
    assert cli(*command).status == 0 and 0 < len(labelled) < 100
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 100


def test_no_file_is_overwritten(command, cli, keywords, tmp_path):
    (table := tmp_path / "mine.csv").write_text("text\nGreat soup\n")
    (link := tmp_path / "link.csv").symlink_to(table)
    for output in (table, link):
        done = cli("predict", keywords(), table, "--output", output)
        assert done.status == 2 and "already exists" in done.stderr
    assert table.read_text() == "text\nGreat soup\n"

    assert cli(*command).status == 0
    assert "Already finished" in cli(*command).stderr
    assert cli(*command, "--aspect", "price").status == 2
    (output := tmp_path / "out.jsonl").write_text("edited")
    assert cli(*command).status == 2 and output.read_text() == "edited"


def test_a_file_that_appears_meanwhile_is_kept_and_so_are_the_answers(
    command, cli, labelled, monkeypatch, tmp_path
):
    output, label_chunk = tmp_path / "out.jsonl", predictor.label_chunk

    def meddle(*arguments):
        output.write_text("mine")
        return label_chunk(*arguments)

    monkeypatch.setattr(predictor, "label_chunk", meddle)
    assert cli(*command).status == 2 and output.read_text() == "mine"
    output.unlink()
    assert cli(*command).status == 0 and len(labelled) == ROWS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a file"),
        (["in.txt", "--text", "Soup"], "either a file"),
        (["in.txt", "--output", "out.xls"], ".xlsx"),
        (["in.txt", "--report", "report.csv"], ".html"),
        (["in.txt", "--output", "in.txt/out.csv"], "not a folder"),
        (["in.txt", "--set", "text_colum=x"], "text_column"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_get_one_message(command, cli, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = cli(*command[:2], *arguments)
    assert done.status == 2 and message in done.stderr
