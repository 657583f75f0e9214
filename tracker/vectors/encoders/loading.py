"""Finding a transformer on the Hugging Face Hub or in a folder, and loading it safely."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from tracker.errors import TrackerError
from tracker.hashing import content_hash, file_hash
from tracker.redaction import one_line

FOLDER_HASH = "sha256:"  # begins the revision of a folder
_MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")
# A config may name a kernel, which is code on the hub. `trust_remote_code` does not cover that.
_NO_KERNELS = {"attn_implementation": None, "experts_implementation": None}


@dataclass(frozen=True)
class Checkpoint:
    """One exact set of weights. Each encoded model has these fields among its params."""

    encoder: str  # a name on the hub, or an absolute path
    revision: str  # the hub's commit, or a hash of the folder's files
    random_weights: bool = False
    seed: int = 0

    def config(self) -> Any:
        _require_extra()
        from transformers import AutoConfig

        with loading(self.encoder):
            config = AutoConfig.from_pretrained(self.encoder, **self._options(), **_NO_KERNELS)
        shape = ("vocab_size", "num_hidden_layers", "hidden_size")
        if config.is_encoder_decoder or not all(hasattr(config, name) for name in shape):
            raise TrackerError(
                f"{self.encoder} is a {config.model_type} model: give a text encoder such as BERT, "
                "or a decoder such as GPT-2."
            )
        if getattr(config, "quantization_config", None):  # which may bring kernels too
            raise TrackerError(f"{self.encoder} is quantised: give the model that it came from.")
        return config

    def load(self) -> tuple[Any, Any]:
        """The tokenizer, and the model in float32 without its head."""
        config = self.config()
        if self.revision.startswith(FOLDER_HASH) and locate(self.encoder)[1] != self.revision:
            raise TrackerError(f"The files in {self.encoder} have changed: encode it again.")
        import torch
        from transformers import AutoModel, AutoTokenizer, logging

        logging.set_verbosity_error()  # it would list the weights of the unused head
        logging.disable_progress_bar()
        # For weights in a .bin file, transformers would ask a web service to convert them.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        config.use_cache = False  # of a decoder's attention
        with loading(self.encoder):
            tokenizer = AutoTokenizer.from_pretrained(self.encoder, **self._options())
            if self.random_weights:
                torch.manual_seed(self.seed)
                model = AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
                return tokenizer, model.eval()
            model, report = AutoModel.from_pretrained(
                self.encoder,
                config=config,
                dtype=torch.float32,
                weights_only=True,
                output_loading_info=True,
                **self._options(),
            )
        # transformers fills in missing weights at random. No layer depends on BERT's pooler.
        if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
            raise TrackerError(f"{self.encoder} lacks some of its weights, such as {missing[0]}.")
        return tokenizer, model.eval()

    def _options(self) -> dict[str, Any]:
        revision = None if self.revision.startswith(FOLDER_HASH) else self.revision
        return {"revision": revision, "trust_remote_code": False}


def locate(encoder: str) -> tuple[str, str]:
    """A checkpoint's `encoder` and present `revision`. A folder wins over a name on the hub."""
    _require_extra()
    from huggingface_hub import resolve_revision

    if not (folder := Path(os.path.expanduser(encoder))).exists():  # noqa: PTH111 (never raises)
        if _is_plainly_a_path(encoder):  # which must not be sent to the hub
            raise TrackerError(f"There is no folder {folder.absolute()}.")
        with loading(encoder):
            return encoder, resolve_revision(encoder).resolved
    if not (folder / "config.json").is_file():
        raise TrackerError(f"{encoder} has no config.json: give a folder of `save_pretrained`.")
    hashes = {
        file.name: file_hash(file) for file in folder.iterdir() if file.suffix in _MODEL_FILES
    }
    return str(folder.resolve()), FOLDER_HASH + content_hash(hashes)


def _is_plainly_a_path(text: str) -> bool:
    """A name on the hub is `model` or `owner/model`, and its owner is taken not to be a folder."""
    is_name = re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", text, re.ASCII)
    return not is_name or text.endswith(_MODEL_FILES) or os.path.lexists(text.split("/")[0])


def check_disk(folder: Path, values: int, remedy: str) -> None:
    """Refuse, before any work, to write more float32 values than there is room for."""
    if (needed := 4 * values) > (free := shutil.disk_usage(folder).free):
        raise TrackerError(
            f"The vectors need {needed / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB is free: "
            f"make room, or {remedy}."
        )


@contextmanager
def loading(encoder: str) -> Iterator[None]:
    """Turn the libraries' many errors, most of them pages long, into one line."""
    from huggingface_hub.utils import disable_progress_bars

    try:
        with disable_progress_bars():
            yield
    except Exception as error:
        raise TrackerError(f"Cannot load {encoder}: {_cause(error)}.") from error


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    match error:
        case errors.GatedRepoError():
            return "it is gated. Accept its terms on the hub, and set HF_TOKEN"
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return "there is no such folder, and no such model on the hub (or it needs HF_TOKEN)"
        case errors.RevisionResolutionError() | errors.LocalEntryNotFoundError():
            return "the hub cannot be reached, and it is not in the local cache"
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403):
            return (
                "there is no such folder, and the hub refuses access: check the name and HF_TOKEN"
            )
        case errors.HfHubHTTPError():
            return f"the hub answers {error.response.status_code} {error.response.reason_phrase}"
        case UnpicklingError():
            return "its weights are damaged, or are a pickle that holds more than tensors"
        case ValueError() if "trust_remote_code" in str(error):
            return "it needs code of its own, which is never run"
        case OSError() if error.__cause__:  # transformers wraps the hub's errors
            return _cause(error.__cause__)
    return one_line(error).rstrip(".")


def _require_extra() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise TrackerError(
            "Encoders need torch and transformers: install tracker with its `encoders` extra, "
            'as in `pip install ".[encoders]"`.'
        )
