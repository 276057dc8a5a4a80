"""Saving and loading, as JSON that names its format version and carries a checksum."""

import hashlib
import json
from importlib import import_module
from typing import Any, TypeVar

from hedgerow.core.errors import InputError
from hedgerow.formats.files import PathLike, read_bytes, replacing

Saved = TypeVar("Saved")

FORMAT, VERSION = "hedgerow", 1
# Each class that can be saved, with its kind in a file and the package whose `snapshot` module handles it.
# They are imported only when needed, since some bring in scikit-learn, which is slow to load.
_SAVED = {
    "Combiner": ("combiner", "experts"),
    "Voter": ("voter", "experts"),
    "Allocator": ("allocator", "experts"),
    "AdaBoostClassifier": ("adaboost", "boosting"),
    "Detector": ("detector", "fraud"),
}


def save(thing: Any, path: PathLike) -> None:
    """Write a streaming learner, or a fitted classifier or detector. If that fails, an earlier file stays whole."""
    ours = [own.__name__ for own in type(thing).__mro__ if own.__module__.startswith("hedgerow.")]
    package = next((_SAVED[name][1] for name in ours if name in _SAVED), None)
    if package is None:
        raise InputError(f"cannot save a {type(thing).__name__}; save one of {', '.join(_SAVED)}")
    content = import_module(f"hedgerow.{package}.snapshot").describe(thing)
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(content), "content": content}
    with replacing(path) as file:
        file.write(json.dumps(document, allow_nan=False).encode() + b"\n")


def load(path: PathLike) -> Any:
    """Read back what `save` wrote."""
    data = read_bytes(path)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not saved by hedgerow: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path}: damaged, or not saved by hedgerow: it does not name the format")
    if document.get("version") != VERSION:
        raise InputError(
            f"{path}: its format version is {document.get('version')!r}; this hedgerow reads version {VERSION}"
        )
    if document.get("sha256") != _checksum(document.get("content")):
        raise InputError(f"{path}: damaged: its contents do not match its checksum")
    try:
        package = dict(_SAVED.values())[document["content"]["kind"]]
        return import_module(f"hedgerow.{package}.snapshot").restore(document["content"])
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: damaged: {type(error).__name__}: {error}") from None


def load_as(kind: type[Saved], path: PathLike, command: str) -> Saved:
    thing = load(path)
    if not isinstance(thing, kind):
        raise InputError(f"{path}: it holds a {type(thing).__name__}, not what `{command}` saves")
    return thing


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
