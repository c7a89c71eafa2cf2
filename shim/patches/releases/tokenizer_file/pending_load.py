"""The state that the hooks of tokenizer-file share during one load."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shim.core.call import Call, Kwargs
from shim.core.introspection import get_parameters, is_upstream_class
from shim.patches.releases._load_context import LoadContext, find_defining_class

if TYPE_CHECKING:
    from shim.patches.common.types import JsonObject

PATCH_NAME = "tokenizer-file"


class PendingLoad(LoadContext):
    """A call to `_from_pretrained` whose tokenizer has not been constructed yet."""

    def __init__(self, call: Call) -> None:
        super().__init__(call.args[0], call.first_argument, call.kwargs, call)
        loader_parameters = get_parameters(call.wrapped, unwrap=True).named
        # The keyword arguments for the constructor, without options such as `cache_dir`.
        self.caller_kwargs = {
            name: value for name, value in call.kwargs.items() if name not in loader_parameters
        }
        self.is_subclass = self.tokenizer_class is not self.upstream_class
        constructor_class = find_defining_class(self.tokenizer_class, "__init__")
        self.has_custom_constructor = not is_upstream_class(constructor_class)

        # The parsed file. It has a "model" entry only if the class rebuilds the model.
        self.tokenizer_json: JsonObject = {}
        self.is_model_withheld = False  # Whether upstream reads a copy of the file without a model.
        self.converted_kwargs: Kwargs = {}  # The result of `convert_to_native_format`.
        self.changed_parts: list[str] = []  # What the patch has corrected, for the log message.

    @property
    def tokenizer_path(self) -> str | None:
        return self.files.get("tokenizer_file")

    def add_subclass_arguments(self, arguments: Kwargs) -> None:
        """Treat each option that a subclass changes as a keyword argument from the caller."""
        changed_options = {
            name: value
            for name, value in arguments.items()
            if isinstance(value, (bool, str)) and self.settings.get(name) != value
        }
        self.kwargs = {**self.kwargs, **changed_options}
        self.settings = {**self.settings, **changed_options}
