"""Writes docs/patches.md from the declarations: `python -m tests.patch_docs`."""

import ast
from importlib import import_module
from pathlib import Path

from shim.patches import PATCHES

PAGE = Path(__file__).parent.parent / "docs" / "patches.md"
GROUPS = "releases", "tokens", "rows", "padding", "empty", "backend", "speed"
INTRODUCTION = """\
# Patches

<!-- Written by `python -m tests.patch_docs` from the declarations in shim/patches/. -->

Each heading below is a group or a patch, and either name works in the [switches](switches.md).
`python -m shim status` shows which patches your release gets, and `python -m shim check NAME` shows
one at work. A patch's code is `shim/patches/GROUP/its_name.py`.

Each example is the patch's probe, with the value that the shim gives. Stock raises or gives another
value on the releases listed, which is checked on real ones. A range that starts at 4.21.0 marks
where coverage starts: the fault may be older.

In the examples, `tokenizer` is a BERT that knows `[PAD] [UNK] [CLS] [SEP] [MASK] a b c d e`, as
ids 0 to 9. `backend` is a `tokenizers.Tokenizer` with those words, and `folder` is empty. To look a
patch up by its error, use [`explain`](switches.md#explain).
"""


def releases(patch):
    return f"`>={patch.min_version}" + (f",<{patch.fixed_in}`" if patch.fixed_in else "`")


def example(patch):
    """The probe, a statement to a line, and its right value."""
    tree = ast.parse(patch.reproducer)
    lines = [
        f">>> {ast.get_source_segment(patch.reproducer, statement)}" for statement in tree.body
    ]
    return ["```text", *lines, repr(patch.expected), "```", ""]


def section(patch):
    facts = {
        "Applies to": releases(patch),
        "Needs": ", ".join(f"`{name}`" for name in patch.dependencies),
        "Results that change": patch.changed_results,
        "Reported at": patch.upstream_issue and f"<{patch.upstream_issue}>",
    }
    lines = [f"- **{label}:** {text}" for label, text in facts.items() if text]
    heading = f"### {patch.name}", "", f"With it, {patch.summary}.", ""
    return "\n".join([*heading, *example(patch), *lines, ""])


def group(name):
    patches = sorted(patch for patch in PATCHES if patch.group == name)
    parts = [f"## {name}\n", import_module(f"shim.patches.{name}").__doc__ + "\n"]
    if name != "speed":
        return "\n".join([*parts, *map(section, patches)])
    rows = [f"| {patch.name} | {patch.summary} | {releases(patch)} |" for patch in patches]
    return "\n".join([*parts, "| Patch | With it | Applies to |", "|---|---|---|", *rows, ""])


def render():
    assert {patch.group for patch in PATCHES} == set(GROUPS)
    return "\n".join([INTRODUCTION, *map(group, GROUPS)])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
