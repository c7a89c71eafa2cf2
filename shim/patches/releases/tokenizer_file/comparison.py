"""Finds the effect that a constructor's arguments have on unpatched 5.x.

Upstream's class is constructed again, with other arguments and a few hundred tokens. The components
of that probe which differ from the real tokenizer's are those that the arguments control. The
class supplies those components, and `tokenizer.json` supplies the others.
"""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Dict, Optional

from shim.core.call import Kwargs
from shim.patches.common.backend import build_backend, find_custom_components, get_component_state
from shim.patches.common.post_processors import BOS_EOS_FLAGS, get_template, get_template_from_state
from shim.patches.releases._components import (
    PIPELINE_COMPONENTS,
    are_equivalent,
    find_components,
    is_whitespace_component,
    iter_components,
)

from .pending_load import PendingLoad
from .token_ids import get_unknown_token, translate_post_processor

if TYPE_CHECKING:
    from shim.patches.common.types import Backend, FastTokenizer, JsonObject

    # The serialized components of a backend, by attribute name.
    Pipeline = Dict[str, Optional[JsonObject]]

# Constructors refer to the first tokens of a vocabulary by id, so a probe keeps these.
_PROBE_TOKEN_COUNT = 256


class MergeConflictError(Exception):
    """The file and an argument change the same component in different ways."""


def copy_lists(kwargs: Kwargs) -> Kwargs:
    """Copy `kwargs` and its lists of special tokens, to which some constructors append."""
    return {
        name: list(value) if type(value) is list and name not in ("vocab", "merges") else value
        for name, value in kwargs.items()
    }


def get_pipeline(backend: Backend) -> Pipeline:
    """Return the components of `backend`, except those written in Python."""
    custom_names = find_custom_components(backend)
    names = [name for name in PIPELINE_COMPONENTS if name not in custom_names]
    return {name: get_component_state(getattr(backend, name)) for name in names}


def find_differences(first: Pipeline, second: Pipeline) -> list[str]:
    """Return the names of the components that both pipelines have and that are not equivalent."""
    shared_names = [name for name in first if name in second]
    return [name for name in shared_names if not are_equivalent(name, first[name], second[name])]


class ConstructorComparison:
    """Compares `tokenizer`, which upstream's constructor built from `arguments`, with probes."""

    def __init__(self, tokenizer: FastTokenizer, load: PendingLoad, arguments: Kwargs) -> None:
        self._tokenizer = tokenizer
        self._load = load
        self._arguments = arguments

    def has_changed_unknown_token(self) -> bool:
        """Return whether the caller's arguments select another unknown token for the model."""
        model = self._tokenizer.backend_tokenizer.model
        if self._arguments.get("vocab") is None or self._default_probe is None:
            return False
        return get_unknown_token(self._default_probe.model) != get_unknown_token(model)

    def apply_caller_changes(self, expected: Pipeline, built: Pipeline) -> None:
        """Copy the components that the caller's keywords or subclass change into `expected`.

        `built` holds the components of the real tokenizer.
        """
        differing_names = find_differences(expected, built)
        if not differing_names or self._default_probe is None:
            return
        default = self._get_probe_pipeline(self._default_probe)
        changed_names = set(differing_names) & set(find_differences(default, built))
        conflicts = changed_names & set(find_differences(default, expected))
        if "pre_tokenizer" in changed_names and "normalizer" in differing_names:
            normalizers = iter_components(expected["normalizer"])
            if any(map(is_whitespace_component, normalizers)):
                conflicts.add("normalizer")

        names_from_class = changed_names - conflicts
        if "post_processor" in conflicts and not _has_same_special_tokens(default, built):
            names_from_class.add("post_processor")
        # The normalizer, the pre-tokenizer and the decoder handle whitespace together, so a
        # conflict in one selects the class's version of all three, if they suit the vocabulary.
        if conflicts - {"post_processor"} and self._is_vocabulary_compatible(expected, built):
            names_from_class.update(expected.keys() - {"post_processor"})
        expected.update({name: built[name] for name in names_from_class})

    def reconcile_boolean_options(self, expected: Pipeline, built: Pipeline) -> None:
        """Resolve each boolean option for which `expected` has the components of the other value.

        A keyword argument, or an entry in a config from 5.x, takes precedence. Otherwise the
        tokenizer stores the other value, so that a saved config agrees with the saved file.
        """
        load, init_kwargs = self._load, self._tokenizer.init_kwargs
        for option, value in {**init_kwargs, **self._arguments}.items():
            if type(value) is not bool or not find_differences(expected, built):
                continue
            has_precedence = option in (load.settings if load.is_saved_by_v5 else load.kwargs)
            if not (has_precedence or option in init_kwargs) or not load.has_parameter(option):
                continue
            changes = self._find_option_changes(option, not value, expected, built)
            if has_precedence:
                expected.update(changes)
            elif changes:
                vars(self._tokenizer)[option] = init_kwargs[option] = not value

    def _find_option_changes(
        self, option: str, other_value: bool, expected: Pipeline, built: Pipeline
    ) -> Pipeline:
        """Return the components of `expected` that correspond to `other_value`, corrected."""
        probe = self._build_probe({**self._arguments, option: other_value})
        if probe is None:
            return {}
        other = self._get_probe_pipeline(probe)
        merged: Pipeline = {}
        for name in set(find_differences(expected, built)) & set(find_differences(other, built)):
            try:
                merged[name] = _merge_component(name, other[name], built[name], expected[name])
            except MergeConflictError:
                if name != "post_processor":
                    return {}
        return {name: merged[name] for name in find_differences(merged, expected)}

    def _is_vocabulary_compatible(self, expected: Pipeline, built: Pipeline) -> bool:
        """Return whether the class uses the file's model type and the file's byte encoding."""
        is_byte_level = [
            bool(find_components(pipeline.get("pre_tokenizer"), "ByteLevel"))
            for pipeline in (expected, built)
        ]
        return self._arguments.get("vocab") is not None and is_byte_level[0] == is_byte_level[1]

    @cached_property
    def _default_probe(self) -> Backend | None:
        """The backend that the files alone produce, or None if the caller changes nothing."""
        load = self._load
        if not load.tokenizer_json or not (load.caller_kwargs or load.is_subclass):
            return None
        kwargs = dict(load.converted_kwargs)
        for name, value in load.caller_kwargs.items():
            kwargs.pop(name, None)
            # Upstream ignores the flags in the config of a directory that has `tokenizer.json`.
            configured_value = None if name in BOS_EOS_FLAGS else load.config.get(name)
            if isinstance(configured_value, dict):
                configured_value = configured_value.get("content")  # A serialized `AddedToken`.
            # A keyword that repeats the config, such as Whisper's `language`, still has an effect.
            is_repeated = type(value) is not bool and str(value) == str(configured_value)
            if configured_value is not None and not is_repeated:
                kwargs[name] = configured_value
        return self._build_probe(kwargs)

    def _build_probe(self, kwargs: Kwargs) -> Backend | None:
        """Return the backend that upstream's class builds from `kwargs`, or None if it raises."""
        excluded_names = {*self._load.files, "added_tokens_decoder", "merges", "vocab"}
        kwargs = {
            name: value for name, value in copy_lists(kwargs).items() if name not in excluded_names
        }
        try:
            probe = self._load.upstream_class(**{**kwargs, **self._probe_model_kwargs})
        except Exception:  # Arguments that upstream rejects have no effect to preserve.
            return None
        return probe.backend_tokenizer

    def _get_probe_pipeline(self, probe: Backend) -> Pipeline:
        backend = self._tokenizer.backend_tokenizer
        post_processor = translate_post_processor(probe, backend, self._load.tokenizer_json)
        return {**get_pipeline(probe), "post_processor": get_component_state(post_processor)}

    @cached_property
    def _probe_model_kwargs(self) -> Kwargs:
        """A subset of the vocabulary, in the form in which the real constructor received it."""
        backend, vocabulary = self._tokenizer.backend_tokenizer, self._arguments.get("vocab")
        token_ids = {
            *range(_PROBE_TOKEN_COUNT),
            *backend.get_added_tokens_decoder(),
            *(token_id for token_id, _ in get_template(backend.post_processor).pair),
        }
        tokens = {token_id: backend.id_to_token(token_id) for token_id in sorted(token_ids)}
        subset = {token: token_id for token_id, token in tokens.items() if token is not None}
        if self._arguments.get("tokenizer_file") or self._arguments.get("tokenizer_object"):
            saved = {name: self._load.tokenizer_json.get(name) for name in PIPELINE_COMPONENTS}
            return {"tokenizer_object": build_backend(subset, **saved)}
        if isinstance(vocabulary, list):
            entries = [
                vocabulary[token_id] if token_id < len(vocabulary) else (token, 0.0)
                for token, token_id in subset.items()
            ]
            return {"vocab": entries}
        return {} if vocabulary is None else {"vocab": subset}


def _has_same_special_tokens(first: Pipeline, second: Pipeline) -> bool:
    """Return whether the post-processors are equivalent, apart from how they trim offsets."""
    first_template = get_template_from_state(first["post_processor"])
    second_template = get_template_from_state(second["post_processor"])
    return first_template._replace(offsets=()) == second_template._replace(offsets=())


def _merge_component(
    name: str, base: JsonObject | None, changed: JsonObject | None, saved: JsonObject | None
) -> JsonObject | None:
    """Return `saved` with the change from `base` to `changed`, or raise `MergeConflictError`."""
    if are_equivalent(name, saved, base):
        return changed
    merged = copy.deepcopy(saved)
    members = [list(iter_components(state)) for state in (base, changed, merged)]
    if len({tuple(member["type"] for member in sequence) for sequence in members}) > 1:
        raise MergeConflictError
    for base_member, changed_member, merged_member in zip(*members):
        for option, value in changed_member.items():
            if value == base_member[option]:
                continue
            is_nested = isinstance(value, (dict, list))  # A template and its tokens must match.
            if is_nested or merged_member[option] not in (base_member[option], value):
                raise MergeConflictError
            merged_member[option] = value
    return merged
