"""Answers kept on disk, so that none is computed twice and memory does not grow with the input."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from absazoo.errors import UserError, resource_fault
from absazoo.inference.findings import Question
from absazoo.inference.opinions import Opinion

Answers = dict[Question, list[Opinion]]


class AnswerStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, opinions TEXT)")

    def known(self, questions: Iterable[Question]) -> Answers:
        query = "SELECT opinions FROM answers WHERE key = ?"
        rows = ((it, self._database.execute(query, [_key(it)]).fetchone()) for it in questions)
        return {question: json.loads(row[0]) for question, row in rows if row}

    def keep(self, answers: Mapping[Question, list[Opinion]]) -> None:
        """In one transaction, so that a kill keeps all of them or none."""
        rows = ((_key(question), json.dumps(opinions)) for question, opinions in answers.items())
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?)", rows)


@contextmanager
def open_answers(file: Path | None = None) -> Iterator[AnswerStore]:
    """Without a file, SQLite uses a temporary one."""
    try:
        with closing(sqlite3.connect(file or "")) as database:
            yield AnswerStore(database)
    except sqlite3.DatabaseError as error:
        if file is None or resource_fault(error):
            raise
        if isinstance(error, sqlite3.OperationalError):
            remedy = "Check that its disk has room, and repeat the command"
        else:
            remedy = "Delete its folder to start afresh"
        raise UserError(f"Could not use {file}: {error}. {remedy}.") from error


def _key(question: Question) -> bytes:
    asked = [(aspect.name, aspect.span) for aspect in question.aspects]
    return hashlib.sha256(json.dumps([question.text, asked]).encode()).digest()
