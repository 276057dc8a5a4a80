"""Reading bytes, and writing a file whole or not at all."""

import gzip
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import charset_normalizer

from hedgerow.core.errors import InputError

PathLike = str | os.PathLike[str]
PARQUET, WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_bytes(path: PathLike) -> bytes:
    """The contents of a file, or of standard input for "-", unpacked if they are gzipped."""
    try:
        data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


def title_of(path: PathLike) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make errors about a file's contents name the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{title_of(path)}: {error}") from None


def is_text(data: bytes) -> bool:
    """Whether a file is neither Parquet nor an Excel workbook."""
    return not data.startswith((PARQUET, *WORKBOOKS))


def as_utf8(data: bytes, expected: str) -> bytes:
    """Text in any encoding as UTF-8, with no byte order mark and with "\\n" ending its lines."""
    decoded = charset_normalizer.from_bytes(data).best()
    if decoded is None:
        raise InputError(f"this is not {expected}")
    return str(decoded).removeprefix("\ufeff").encode().replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def require_distinct(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path}: the inputs and each output must be different files")
        taken.add(path.resolve())


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write to, which takes the place of `path` only once it is complete and on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            try:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
