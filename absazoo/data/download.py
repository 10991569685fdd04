"""Getting a pinned file: from the local mirror if there is one, else downloaded once."""

import os
from dataclasses import dataclass
from pathlib import Path

from absazoo.errors import UserError
from absazoo.storage import cache_folder, file_sha256


@dataclass(frozen=True)
class Source:
    path: str  # within the mirror and the cache
    sha256: str
    url: str
    format: str


def fetch(source: Source) -> Path:
    if mirror := os.environ.get("ABSAZOO_DATA"):
        return _from_mirror(Path(mirror).expanduser() / source.path, source)
    remedy = f"To work from a mirror, save the file as DIR/{source.path} and set ABSAZOO_DATA=DIR."
    return download(source.url, source.sha256, cache_folder() / "data" / source.path, remedy)


def download(url: str, sha256: str | None, target: Path, remedy: str) -> Path:
    """Download to `target`, unless a sound copy is there. A damaged one is replaced."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, sha256, fname=target.name, path=target.parent)
    except (OSError, ValueError) as error:  # requests raises OSError; a wrong hash, ValueError
        raise UserError(f"Could not download {url}: {error}\n{remedy}") from error
    return target


def _from_mirror(path: Path, source: Source) -> Path:
    remedy = f"Get it from {source.url}, or unset ABSAZOO_DATA to have it downloaded."
    if not path.is_file():
        raise UserError(f"The mirror named by ABSAZOO_DATA lacks {path}. {remedy}")
    if file_sha256(path) != source.sha256:
        raise UserError(f"{path} differs from the published file (wrong sha256). {remedy}")
    return path
