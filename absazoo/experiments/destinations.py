"""Where `predict` and `explain` may write: never over a file that is there."""

import os
from contextlib import suppress
from pathlib import Path

from absazoo.errors import UserError
from absazoo.storage import cache_folder, content_key, file_sha256, write_text


def destination(name: Path) -> Path:
    """Refuse at once what could only fail after the work is done."""
    path = name.expanduser().resolve()
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"{folder} is not a folder that can be written to. Choose another place.")
    if path.exists() and not _job_that_wrote(path):
        raise _taken(path)
    return path


def page_destination(name: Path) -> Path:
    if name.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{name.name!r} will be a web page. End its name in .html.")
    return destination(name)


def is_written(path: Path, job: str) -> bool:
    """Whether `job` has made this file already. Any other file there is refused."""
    if path.exists() and _job_that_wrote(path) != job:
        raise _taken(path)
    return path.exists()


def publish(draft: Path, path: Path, job: str) -> None:
    """Rename `draft`, leaving a receipt: a command that is killed just after can be repeated."""
    if not is_written(path, job):
        with suppress(OSError):  # without the receipt, the repeat is merely refused
            write_text(_receipt(path, draft), job)
        draft.replace(path)


def publish_page(page: str, path: Path, job: str) -> None:
    draft = path.with_name(f".{job[:8]}.{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_text(page, encoding="utf-8", errors="replace")
        publish(draft, path, job)
    finally:
        draft.unlink(missing_ok=True)


def _taken(path: Path) -> UserError:
    return UserError(f"{path} already exists. Move or delete it, or choose another name.")


def _job_that_wrote(path: Path) -> str | None:
    if path.is_file() and (receipt := _receipt(path, path)).is_file():
        return receipt.read_text(encoding="utf-8")
    return None


def _receipt(path: Path, content: Path) -> Path:
    return cache_folder() / "receipts" / content_key([str(path), file_sha256(content)])
