"""A PostgreSQL database that several people's commands use at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, NullPool, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from absazoo.errors import UserError
from absazoo.storage import content_key


def is_postgres(address: str) -> bool:
    return address.startswith(("postgresql:", "postgresql+"))


def place_of(address: str) -> str:
    """Which database an address means, without who opens it: safe to show and to store."""
    try:
        url = make_url(address)
    except ArgumentError, ValueError:
        raise UserError("Write a database as postgresql://USER:PASSWORD@HOST/NAME.") from None
    return str(
        URL.create("postgresql", host=url.host, port=url.port or 5432, database=url.database)
    )


class Locks:
    """Named locks, which the server frees when their holder's connection ends."""

    def __init__(self, address: str) -> None:
        place = place_of(address)
        try:
            engine = create_engine(address, poolclass=NullPool, isolation_level="AUTOCOMMIT")
            self._connection = engine.connect()
        except ImportError as error:
            raise UserError(
                f"{place} needs a driver ({error}). Install absazoo with its extra `postgres`."
            ) from error
        except SQLAlchemyError as error:
            reason = str(error).partition("\n")[0]
            raise ConnectionError(f"Could not open {place}: {reason}") from None

    def take(self, name: str) -> bool:
        """For as long as this lives, unless another has it."""
        return bool(self._connection.scalar(select(func.pg_try_advisory_lock(_number(name)))))

    @contextmanager
    def held(self, name: str) -> Iterator[None]:
        self._connection.execute(select(func.pg_advisory_lock(_number(name))))
        yield
        self._connection.execute(select(func.pg_advisory_unlock(_number(name))))

    def close(self) -> None:
        self._connection.close()


def _number(name: str) -> int:
    return int(content_key(["absazoo", name])[:15], 16)
