"""Finds the files of a sentence encoder: in a folder, in the hub's cache, or on the hub."""

from __future__ import annotations

import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from priory.data.messages import note
from priory.errors import InputError

# all-MiniLM-L6-v2 (Reimers and others, Apache 2.0), as Xenova exported it with 8-bit weights.
ENGLISH = "english"
ENGLISH_DIGEST = "e3feb9412660c45317cba91c5d8d1196f7034cb04c19cb03758764c54f9ea39c"
_ENGLISH_ON_HUB = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"

TOKENIZER = "tokenizer.json"
_SETTINGS = (
    "1_Pooling/config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
)
# Those with 8-bit weights come first, since they run twice as fast.
_NETWORKS = "model_quantized.onnx", "model_quint8_avx2.onnx", "model.onnx"
_ON_HUB = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?")


class Absent(InputError):
    """An encoder that is not on this machine, and may not be downloaded."""


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f'an encoder needs {name}; run: pip install "priory[encoder]"') from None


def locate(name: str, may_download: bool) -> tuple[str, Path]:
    """The name that finds these very files again, and their folder."""
    if name != ENGLISH and (folder := Path(name).expanduser()).is_dir():
        return str(folder.resolve()), folder
    if name != ENGLISH and not _ON_HUB.fullmatch(name):
        raise Absent(
            f"the encoder {name!r} is not a folder, {ENGLISH!r}, or a name on the model hub, "
            "such as 'sentence-transformers/all-MiniLM-L12-v2'"
        )
    repository, _, revision = (_ENGLISH_ON_HUB if name == ENGLISH else name).partition("@")
    hub = library("huggingface_hub")
    # The tokenizer is fetched last, so it stands for a download that went through.
    found = hub.try_to_load_from_cache(repository, TOKENIZER, revision=revision or None)
    if not isinstance(found, str) or network_in(Path(found).parent) is None:
        if not may_download:
            raise Absent(f"the encoder {name!r} is not on this machine")
        found = _download(hub, name, repository, revision or None)
    folder = Path(found).parent
    return name if name == ENGLISH else f"{repository}@{folder.name}", folder


def network_in(folder: Path) -> Path | None:
    files = (file for pattern in ("*.onnx", "onnx/*.onnx") for file in folder.glob(pattern))
    best = _preferred(file.relative_to(folder).as_posix() for file in files)
    return None if best is None else folder / best


def _preferred(files: Iterable[str]) -> str | None:
    def rank(file: str) -> tuple[int, str]:
        name = file.removeprefix("onnx/")
        return (*_NETWORKS, name).index(name), file

    networks = (file for file in files if re.fullmatch(r"(onnx/)?[^/]+\.onnx", file))
    return min(networks, key=rank, default=None)


def _download(hub: Any, name: str, repository: str, revision: str | None) -> str:
    try:
        files = [file.rfilename for file in hub.model_info(repository, revision=revision).siblings]
        if (network := _preferred(files)) is not None and TOKENIZER in files:
            # A large network keeps its weights in further files, whose names start with its own.
            wanted = [file for file in files if file in _SETTINGS or file.startswith(network)]
            note(f"Downloading {repository} from the model hub. Later runs need no network.")
            for file in [*wanted, TOKENIZER]:
                path: str = hub.hf_hub_download(repository, file, revision=revision)
            return path
    # The hub's errors are those of whichever HTTP library its release uses.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f"could not download the encoder {name!r} from the model hub ({cause:.200}); check "
            "the name and the network, or give a folder that holds its files"
        ) from error
    lacking = "ONNX file" if network is None else TOKENIZER
    raise InputError(f"{repository} on the model hub has no {lacking}, which an encoder needs")
