"""Explains errors about a missing module, name or keyword with the source check's introspection."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from shim.cli.check.source.comparison import Diagnosis, diagnose_usages
from shim.cli.check.source.replacements import MEMBER_REPLACEMENTS, find_listed_replacement
from shim.cli.check.source.results import Outcome
from shim.cli.check.source.symbols import Attribute, Instance, Module, Usage, get_top_level_symbol
from shim.cli.environment import get_program_name
from shim.cli.error_patterns import remove_decoration

# These patterns apply to a text without quotes, in which all whitespace is a single space.
_MODULE = r"(?P<module>transformers(?:\.\w+)*)(?![\w-])"
_MISSING_MODULE = re.compile(rf"No module named {_MODULE}")
_MISSING_IMPORT = re.compile(rf"cannot import name (?P<name>\w+) from {_MODULE}")
_MISSING_MODULE_ATTRIBUTE = re.compile(rf"module {_MODULE} has no attribute (?P<name>\w+)")
_MISSING_ATTRIBUTE = re.compile(r"(?<![\w.])([A-Z]\w+)(?: object)? has no attribute (\w+)")
_UNEXPECTED_KEYWORD = re.compile(r"(?:(\w+)\.)?(\w+)\(\) got an unexpected keyword argument (\w+)")
_UNUSED_OPTIONS = re.compile(r"not used by the HfArgumentParser: \[([^\]]*)")
# Matches the names of other packages' classes that probably derive from the class in the key.
_SUBCLASS_NAMES = {
    "PreTrainedModel": re.compile(r"(Model|For[A-Z]\w+)\b|from_pretrained"),
    "Trainer": re.compile(r"Trainer\b"),
    "TrainingArguments": re.compile(r"(Arguments|Config)\b"),
}


class MissingName(NamedTuple):
    explanation: list[str]  # The lines to print. Empty if a patch fixes the error.
    patch_name: str | None = None
    unfixed_message: str = ""  # The error message, if the name is missing even with all patches.


class Candidate(NamedTuple):
    """A usage whose failure would produce the error."""

    usage: Usage
    # The error names only a class, which may be an unrelated one, such as Lightning's `Trainer`.
    is_ambiguous: bool = False
    condition: str = ""


def diagnose_missing_names(text: str, installed_version: str | None) -> list[MissingName]:
    plain_text = " ".join(re.sub(r"[`'\"]", "", remove_decoration(text)).split())
    errors = list(dict.fromkeys(_parse_errors(plain_text)))
    if installed_version is None:
        return [_describe_listed_replacement(candidates[0].usage) for candidates in errors]
    diagnoses = diagnose_usages(
        candidate.usage for candidates in errors for candidate in candidates
    )
    missing_names = []
    for candidates in errors:
        for candidate in candidates:
            diagnosis = diagnoses[candidate.usage]
            if diagnosis.result.outcome is not Outcome.SKIPPED:
                missing_names.append(_describe_diagnosis(candidate, diagnosis, installed_version))
                break
    return missing_names


def _parse_errors(text: str) -> Iterator[tuple[Candidate, ...]]:
    """Yield the candidates for each error in `text`. The first that can be inspected applies."""
    for match in _MISSING_MODULE.finditer(text):
        if match["module"] != "transformers":
            yield (Candidate(Usage(Module(match["module"]))),)
    for pattern in _MISSING_IMPORT, _MISSING_MODULE_ATTRIBUTE:
        for match in pattern.finditer(text):
            module, is_import = Module(match["module"]), pattern is _MISSING_IMPORT
            attribute = Attribute(module, match["name"], is_import)
            yield Candidate(Usage(attribute)), Candidate(Usage(module))
    for class_name, attribute_name in _MISSING_ATTRIBUTE.findall(text):
        yield tuple(
            Candidate(Usage(Attribute(Instance(cls), attribute_name)), True, condition)
            for cls, condition in _find_possible_classes(class_name, text)
        )
    for class_name, method_name, keyword in _UNEXPECTED_KEYWORD.findall(text):
        is_loading_keyword = f"from_pretrained({keyword})" in MEMBER_REPLACEMENTS["PreTrainedModel"]
        if is_loading_keyword and method_name == "__init__":
            method_name = "from_pretrained"  # It passes the keywords that it does not know on.
        yield tuple(
            Candidate(Usage(Attribute(cls, method_name), keyword), True, condition)
            for cls, condition in _find_possible_classes(class_name, text)
        )
    for options in _UNUSED_OPTIONS.findall(text):
        constructor = Attribute(get_top_level_symbol("TrainingArguments"), "__init__")
        for option in options.split(","):
            keyword = option.strip(" -").partition("=")[0].replace("-", "_")
            if keyword in MEMBER_REPLACEMENTS["TrainingArguments"]:
                yield (Candidate(Usage(constructor, keyword), is_ambiguous=True),)


def _find_possible_classes(class_name: str, text: str) -> Iterator[tuple[Attribute, str]]:
    """Yield the named class, and then its possible base classes, each with its condition."""
    yield get_top_level_symbol(class_name), ""
    # Before Python 3.10, the message of a TypeError does not include the class name.
    for base_name, pattern in _SUBCLASS_NAMES.items():
        if pattern.search(class_name or text):
            condition = (
                f"This applies only if {class_name or 'the class'} derives from {base_name}."
            )
            yield get_top_level_symbol(base_name), condition


def _describe_diagnosis(candidate: Candidate, diagnosis: Diagnosis, version: str) -> MissingName:
    result = diagnosis.result
    if diagnosis.patch_name:
        return MissingName([], diagnosis.patch_name)
    if result.outcome is Outcome.PRESENT:
        if candidate.is_ambiguous:
            return _describe_listed_replacement(candidate.usage, version)
        heading = (
            f"The installed transformers {version} has `{candidate.usage.name}`, so the error "
            "probably comes from an environment with another version."
        )
        return MissingName([heading, *filter(None, [find_listed_replacement(candidate.usage)])])
    if result.outcome is Outcome.UNAVAILABLE:
        return MissingName([f"In this environment, {result.message}."])
    if not diagnosis.is_broken or (candidate.is_ambiguous and not result.replacement):
        return MissingName([], unfixed_message=result.message)
    lines = [
        f"No patch fixes this on the installed transformers {version}: {result.message}",
        candidate.condition,
        result.replacement,
        f"To find all such errors at once, run `{get_program_name()} check --source PATH`.",
    ]
    return MissingName(list(filter(None, lines)), unfixed_message=result.message)


def _describe_listed_replacement(usage: Usage, installed_version: str | None = None) -> MissingName:
    """Describe an error that the installed transformers, if there is one, does not reproduce."""
    replacement = find_listed_replacement(usage)
    if replacement is None:
        return MissingName([])
    lines = [f"Some versions of transformers do not have `{usage.name}`.", replacement]
    if installed_version:
        lines.append(f"The installed {installed_version} has it, and may lack the replacement.")
    return MissingName(lines)
