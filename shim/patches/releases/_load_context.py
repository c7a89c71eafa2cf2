"""Describes a `from_pretrained` call at the point where upstream has resolved its files."""

from __future__ import annotations

import json
import logging
import re
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Iterator, Mapping, TypeVar

from shim.core.call import Call, CallNext, HookWrapper, Kwargs
from shim.core.introspection import get_parameters, is_upstream_class
from shim.core.targets import target_tokenizer
from shim.patches.common.post_processors import get_model_family

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject, Tokenizer

T = TypeVar("T")

AUTO_MODULE = "transformers.models.auto.tokenization_auto"
GENERIC_CLASS_V4, GENERIC_CLASS_V5 = "PreTrainedTokenizerFast", "TokenizersBackend"

_HUB_OPTIONS = "cache_dir", "local_files_only", "proxies", "revision", "token"
# `cached_file` raises `OSError` both for a file that does not exist and for a failed request.
_MISSING_FILE_MESSAGE = "does not appear to have a file named"
_SNAPSHOT_PATH = re.compile(r"/snapshots/(?P<commit>[0-9a-f]{40})/(?P<filename>.+)")

_from_pretrained_call: ContextVar[Call | None] = ContextVar("from_pretrained_call", default=None)
# The configs that the active `from_pretrained` call has parsed, by path.
_parsed_configs: ContextVar[dict[str | None, JsonObject]] = ContextVar("parsed_configs")


@contextmanager
def set_temporarily(variable: ContextVar[T], value: T) -> Iterator[None]:
    reset_token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(reset_token)


def _track_from_pretrained(call_next: CallNext, call: Call) -> object:
    with set_temporarily(_from_pretrained_call, call), set_temporarily(_parsed_configs, {}):
        return call_next(call)


# `from_pretrained` does not pass all of its arguments to `_from_pretrained`. A patch that needs
# `get_hub_options`, `repeat_load`, `is_auto_load` or `find_sibling_file` lists this target.
FROM_PRETRAINED_TARGET = target_tokenizer(
    "from_pretrained", lambda call: HookWrapper(_track_from_pretrained)
)._replace(includes_subclass_wrappers=True)


def _get_from_pretrained_kwargs() -> Kwargs:
    call = _from_pretrained_call.get()
    return call.kwargs if call else {}


def repeat_load(tokenizer_class: type[Tokenizer]) -> object:
    """Call `tokenizer_class.from_pretrained` with the arguments of the active call."""
    call = _from_pretrained_call.get()
    assert call is not None
    return tokenizer_class.from_pretrained(*call.args[1:], **call.kwargs)


def get_hub_options() -> Kwargs:
    """Return the download options of the active `from_pretrained` call, for `cached_file`."""
    kwargs = _get_from_pretrained_kwargs()
    options = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
    if kwargs.get("use_auth_token") is not None:  # The deprecated name of `token` on 4.x.
        options["token"] = kwargs["use_auth_token"]
    return options


def read_bytes(path: str | Path | None) -> bytes:
    """Return the content of `path`, or no bytes if it is unreadable. Upstream reports that."""
    try:
        return Path(path).read_bytes() if path else b""
    except (OSError, TypeError):
        return b""


def parse_json_object(content: bytes) -> JsonObject | None:
    try:
        value = json.loads(content.decode())
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def read_json(path: str | Path | None) -> JsonObject | None:
    """Return the JSON object in `path`, or None if the file is missing or malformed."""
    return parse_json_object(read_bytes(path))


def read_config(files: Mapping[str, str | None]) -> JsonObject:
    """Return `tokenizer_config.json`. The hooks of one load share it, and must not modify it."""
    path, configs = files.get("tokenizer_config_file"), _parsed_configs.get({})
    if path not in configs:
        configs[path] = read_json(path) or {}
    return configs[path]


def find_defining_class(cls: type, attribute_name: str) -> type:
    """Return the class in the MRO of `cls` that defines `attribute_name`.

    Unlike the attribute's value, the result does not change when a library wraps the attribute.
    """
    return next(base for base in cls.__mro__ if attribute_name in vars(base))


def is_loaded_from_files(tokenizer: Tokenizer) -> bool:
    return bool(vars(tokenizer).get("name_or_path"))


class LoadContext:
    """The class, the files and the keyword arguments from which a tokenizer is being created."""

    def __init__(
        self,
        tokenizer_class: type[Tokenizer],
        files: Mapping[str, str | None],
        kwargs: Kwargs,
        call: Call | None = None,
    ) -> None:
        self._call = call  # The call to `_from_pretrained`, unless a constructor reads the files.
        self.name_or_path = call.get("pretrained_model_name_or_path") if call else None
        self.is_auto_load = bool(call and _get_from_pretrained_kwargs().get("_from_auto"))
        self.tokenizer_class = tokenizer_class
        self.upstream_class: type[Tokenizer] = next(
            filter(is_upstream_class, tokenizer_class.__mro__)
        )
        self.family = get_model_family(self.upstream_class.__name__)
        self.files = dict(files)  # `_from_pretrained` removes entries from its own dict.
        self.kwargs = kwargs
        self.config = read_config(self.files)
        self.settings = {**self.config, **kwargs}
        # 4.x keeps a `backend` entry when it saves again, but only 4.x lists the added tokens.
        self.is_saved_by_v5 = (
            self.config.get("backend") == "tokenizers" and "added_tokens_decoder" not in self.config
        )

    def has_parameter(self, name: str) -> bool:
        """Return whether a constructor of `upstream_class` or of its bases declares `name`."""
        constructors = (vars(base).get("__init__") for base in self.upstream_class.__mro__)
        return any(
            name in get_parameters(constructor, unwrap=True).named for constructor in constructors
        )

    def find_sibling_file(self, filename: str) -> Path | None:
        """Return a file next to the tokenizer's files. For a Hub model, download it if needed."""
        resolved_paths = self.files.get("tokenizer_config_file"), *self.files.values()
        resolved_path = next(filter(None, resolved_paths), None)
        if resolved_path is None:
            return None
        path = Path(resolved_path).with_name(filename)
        snapshot = _SNAPSHOT_PATH.search(path.as_posix())
        if snapshot and not path.exists() and not self.kwargs.get("_is_local"):
            self._download_file(snapshot["filename"], snapshot["commit"])
        return path if path.exists() else None

    def _download_file(self, filename: str, commit: str) -> None:
        if self._call is None:
            return
        is_offline = bool(self.kwargs.get("local_files_only"))
        options = {**get_hub_options(), "revision": commit, "local_files_only": is_offline}
        try:
            self._call.module.cached_file(self.name_or_path, filename, **options)
        except Exception as error:  # Upstream makes no such request, so the load must not fail.
            if is_offline or _MISSING_FILE_MESSAGE in str(error):
                return
            logging.getLogger("shim").warning(
                "transformers-shim: %s is loaded without %s, because the download failed: %s",
                self.name_or_path,
                filename,
                error,
            )


def get_load_context(call: Call) -> LoadContext:
    """Return the context of a call to `_from_pretrained`."""
    return LoadContext(call.args[0], call.first_argument, call.kwargs, call)
