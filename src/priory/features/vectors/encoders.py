"""Sentence encoders that remember their texts, and how a model names the one that it needs."""

from __future__ import annotations

import hashlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from priory.data.stored import require, require_finite, stored
from priory.errors import InputError
from priory.features.vectors import hub
from priory.features.vectors.geometry import unit_length
from priory.features.vectors.network import Network
from priory.kernels.arrays import Singles
from priory.parallel import in_order, jobs

_CACHE_BYTES = 2**28  # for each encoder; some 140,000 texts of "english"
_BYTES_AN_ENTRY, _LONGEST_KEY = 300, 200  # besides its vector
_KEPT_ENCODERS = 2  # of each kind, with their caches, after the last model of theirs is gone
_TEXTS_A_TASK, _TEXTS_A_CALL = 16, 1_024  # on one of our threads, and for the caller's object
_PROBE = "The 3 parcels were late, so she asked for a refund."
_SAME = 0.995  # the least cosine between one encoder's vectors on two machines

_Key = str | bytes

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Callable[[float], None]) -> Iterator[None]:
    """While this thread encodes many texts, `watcher` is told the share that is done."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


class Encoder:
    """Turns texts into (texts, poolings, dimensions) of unit length; zeros for a blank text."""

    def __init__(self, given: Any, network: Network | None = None) -> None:
        self.given, self._network = given, network  # a name, or an object with `encode`
        self._cache: OrderedDict[_Key, bytes] = OrderedDict()
        self._lock = threading.Lock()
        # The caller's object may not bear two threads at once.
        self._turn: AbstractContextManager[Any] = nullcontext() if network else threading.Lock()
        self.probe = self._fresh([_PROBE])[0].astype(np.float32)

    @property
    def reference(self) -> Reference:
        if self._network is None:
            reference = Reference(type(self.given).__name__, "", self.probe)
        else:
            reference = Reference(self.given, self._network.digest, self.probe)
        reference.held.append(self)
        return reference

    def __call__(self, texts: Sequence[str | None]) -> Singles:
        keys = list(map(_key, texts))
        with self._turn:
            with self._lock:
                found = {key: self._cache[key] for key in keys if key in self._cache}
                for key in found:
                    self._cache.move_to_end(key)
            found[""] = bytes(2 * self.probe.size)
            new = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
            found.update(self._learned(list(new), list(map(str, new.values()))))
        halves = np.frombuffer(b"".join(map(found.__getitem__, keys)), np.float16)
        return halves.astype(np.float32).reshape(len(keys), *self.probe.shape)

    def _learned(self, keys: list[_Key], texts: list[str]) -> dict[_Key, bytes]:
        step, watcher = _TEXTS_A_TASK if self._network else _TEXTS_A_CALL, _watcher.get()
        tasks = [texts[start : start + step] for start in range(0, len(texts), step)]
        vectors: list[bytes] = []
        with jobs(None if self._network else 1):
            for some in in_order(self._fresh, tasks, ahead=8):
                if some.shape[1:] != self.probe.shape:
                    raise InputError("the encoder's vectors are not all of one length")
                vectors += map(bytes, some.reshape(len(some), -1).view(np.uint8))
                if watcher is not None and len(texts) > _TEXTS_A_CALL:
                    watcher(len(vectors) / len(texts))
        learned = dict(zip(keys, vectors, strict=True))
        with self._lock:
            self._cache.update(learned)
            while len(self._cache) * (2 * self.probe.size + _BYTES_AN_ENTRY) > _CACHE_BYTES:
                self._cache.popitem(last=False)
        return learned

    def _fresh(self, texts: list[str]) -> Any:
        """In half precision, as the cache keeps them, so that it changes no result."""
        if self._network is not None:
            vectors = self._network(texts)
        else:
            vectors = _as_vectors(self.given.encode(texts), len(texts))[:, None]
        if not np.isfinite(vectors).all():
            raise InputError("the encoder gave a vector that holds NaN or infinity")
        return np.ascontiguousarray(unit_length(vectors), np.float16)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_encoder, (self.given, False)  # without the cache


def _key(text: str | None) -> _Key:
    """A short text is its own key, which is quicker. All blank ones are alike."""
    if not text or text.isspace():
        return ""
    if len(text) <= _LONGEST_KEY:
        return text
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _as_vectors(answer: Any, n_texts: int) -> Singles:
    try:
        vectors = np.asarray(answer, np.float32)
    except (TypeError, ValueError):
        vectors = np.empty(0, np.float32)
    if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.size:
        raise InputError("an encoder's encode(texts) must give one list of numbers for each text")
    return vectors


def open_encoder(given: Any, may_download: bool = True, digest: str | None = None) -> Encoder:
    """The encoder of this name, folder or object: the same one, with its cache, as last time.

    With `digest`, other files are refused before they are run.
    """
    if not isinstance(given, str | os.PathLike):
        if not callable(getattr(given, "encode", None)):
            raise InputError(
                f"encoder must be a name, a folder or an object with encode(texts), not {given!r}"
            )
        return _of_object(_Itself(given))
    name, folder = hub.locate(os.fspath(given), may_download)
    files = [*folder.glob("*"), *folder.glob("*/*")]
    stamp = sorted((file, file.stat().st_mtime_ns) for file in files if file.is_file())
    network, start = _of_folder(name, folder, tuple(stamp))
    if name == hub.ENGLISH and network.digest != hub.ENGLISH_DIGEST:
        raise InputError(f"the encoder's files are damaged; delete {folder.parent.parent}")
    if digest not in (None, network.digest):
        raise _another(name)
    return start()


@lru_cache(_KEPT_ENCODERS)
def _of_folder(name: str, folder: Path, stamp: object) -> tuple[Network, Callable[[], Encoder]]:
    """`stamp` changes with the files."""
    network = Network(folder)
    return network, lru_cache(partial(_started, name, network))


def _started(name: str, network: Network) -> Encoder:
    network.start()
    return Encoder(name, network)


class _Itself:
    """A key that goes by identity, since the caller's object may have no hash."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Itself) and other.value is self.value


@lru_cache(_KEPT_ENCODERS)
def _of_object(key: _Itself) -> Encoder:
    return Encoder(key.value)


def _another(name: str) -> InputError:
    return InputError(f"the encoder {name!r} differs from the one that the model was trained with")


@stored("encoder")
@dataclass(frozen=True, eq=False)
class Reference:
    """What a model keeps of its encoder."""

    name: str
    digest: str  # of its files; empty for an object, which is known by `probe` alone
    probe: Singles  # (poolings, dimensions): its vectors for one fixed sentence
    held: list[Encoder] = field(default_factory=list, init=False)  # once it is found

    @property
    def encoder(self) -> Encoder:
        return self.held[0] if self.held else self.attach()

    def attach(self, given: Any = None) -> Encoder:
        """Use the given encoder, if it is the right one. Only then may anything be downloaded."""
        if given is None and not self.digest:
            raise InputError(
                f"the model was trained with a Python object of class {self.name!r:.80} as its "
                "encoder; open it with priory.load(path, encoder=that_object)"
            )
        try:
            encoder = open_encoder(
                self.name if given is None else given, given is not None, self.digest or None
            )
        except hub.Absent:
            if given is not None:
                raise
            raise InputError(
                f"the model needs the encoder {self.name!r:.200}, which is not on this machine. To "
                "download it, give that name with --encoder, or as priory.load(path, encoder=...); "
                "or give a folder that holds it"
            ) from None
        found = encoder.reference
        is_same = found.digest == self.digest and found.probe.shape == self.probe.shape
        if is_same and not self.digest:
            is_same = np.sum((found.probe - self.probe) ** 2) <= 2 * (1 - _SAME)
        if not is_same:
            raise _another(found.name)
        self.held[:] = [encoder]
        return encoder

    def __getstate__(self) -> dict[str, Any]:
        """Files are looked for again where the copy arrives, and checked; an object goes along."""
        return vars(self) | {"held": [] if self.digest else self.held}

    def check(self) -> None:
        require(self.probe.ndim == 2 and self.probe.size, "vectors of the encoder")
        require_finite(self.probe, self.probe.shape, "vectors of the encoder")
