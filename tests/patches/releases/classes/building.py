"""Writes directories named FAMILY.FORM. It runs on unpatched 4.x and never imports the shim.

- `bare`: the vocabulary files, and a config that names the class.
- `fast`: `bare`, loaded and saved by the fast class.
- `added`: the same, with added tokens.
- `slow`: `added`, saved by the slow class, and so without `tokenizer.json`.
- `old` and `oldslow`: `added` and `slow`, saved by 4.21.0.
"""

import json
import shutil
import sys
from pathlib import Path

import transformers


def write_source_directory(directory, family):
    """Write the `bare` form of `family`."""
    directory.mkdir()
    for filename, content in family.files.items():
        (directory / filename).write_bytes(content)
    model_config = {"model_type": family.model_type}
    if family.model_type == "vision-encoder-decoder":
        model_config.update(encoder={"model_type": "vit"}, decoder={"model_type": "mbart"})
    (directory / "config.json").write_text(json.dumps(model_config))
    class_name = family.class_prefix + ("TokenizerFast" if family.components else "Tokenizer")
    tokenizer_config = {"tokenizer_class": class_name, **family.settings}
    (directory / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
    if family.components:
        _replace_files_with_tokenizer_json(directory, family)


def _replace_files_with_tokenizer_json(directory, family):
    paths = [directory / filename for filename in family.files]
    no_special_tokens = dict.fromkeys(("unk_token", "bos_token", "eos_token"))
    backend = transformers.GPT2TokenizerFast(
        *map(str, paths), **no_special_tokens
    ).backend_tokenizer
    for name, component in family.components.items():
        setattr(backend, name, component)
    backend.save(str(directory / "tokenizer.json"))
    for path in paths:
        path.unlink()


def _save_form(source_directory, form, tokenizer_class, has_added_tokens=True):
    """Save one form, or omit it if the installed version cannot load or save the tokenizer."""
    output_directory = source_directory.with_suffix(f".{form}")
    try:
        tokenizer = tokenizer_class.from_pretrained(str(source_directory))
        if has_added_tokens:
            tokenizer.add_tokens(["newword", "Big Deal"])
            special_tokens = [*tokenizer.additional_special_tokens, "<|tool|>"]
            tokenizer.add_special_tokens({"additional_special_tokens": special_tokens})
        tokenizer.save_pretrained(str(output_directory))
        shutil.copy(source_directory / "config.json", output_directory)
    except Exception:
        shutil.rmtree(output_directory, ignore_errors=True)


def save_all_forms(parent_directory, is_old_version=False):
    """Save the other forms of each `bare` directory in `parent_directory`."""
    for source_directory in sorted(Path(parent_directory).glob("*.bare")):
        config = json.loads((source_directory / "tokenizer_config.json").read_text())
        class_name = config["tokenizer_class"]
        class_prefix = class_name.partition("Tokenizer")[0]
        slow_class = getattr(transformers, f"{class_prefix}Tokenizer", None)
        fast_class = getattr(transformers, f"{class_prefix}TokenizerFast", None)
        if fast_class:
            _save_form(source_directory, "old" if is_old_version else "added", fast_class)
        if fast_class and not is_old_version:
            _save_form(source_directory, "fast", fast_class, has_added_tokens=False)
        if slow_class and not class_name.endswith("Fast"):
            _save_form(source_directory, "oldslow" if is_old_version else "slow", slow_class)


if __name__ == "__main__":  # 4.21.0 runs this file as a script.
    save_all_forms(sys.argv[1], is_old_version=True)
