"""The assistant mask marks a token if, and only if, it overlaps an assistant turn."""

import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    capture_outcome,
    count_patch_calls,
    is_version_in_range,
    load_tokenizer,
    patches_disabled,
    requires_version,
)

pytestmark = requires_version("4.43")

TEMPLATE = (
    "{% for m in messages %}{% if m['role'] == 'assistant' %}"
    "{% generation %}{{ m['content'] }}{% endgeneration %}"
    "{% else %}{{ m['content'] }}{% endif %}{% endfor %}"
)
MASK_KWARGS = {"chat_template": TEMPLATE, "return_dict": True, "return_assistant_tokens_mask": True}
IS_PATCH_NEEDED = is_version_in_range(max_version_exclusive="5.24")


def build_conversation(*texts):
    """Return messages with alternating roles, starting with the user's."""
    roles = "user", "assistant"
    return [{"role": roles[index % 2], "content": text} for index, text in enumerate(texts)]


def get_mask(tokenizer, conversation, **kwargs):
    return tokenizer.apply_chat_template(conversation, **{**MASK_KWARGS, **kwargs})[
        "assistant_masks"
    ]


@pytest.fixture
def datasets():
    return pytest.importorskip("datasets", exc_type=ImportError)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (("red ", "fox\n", "red red"), [0, 1, 0, 0]),
        (("", "fox", " red red"), [1, 0, 0]),
        (("red", " fox ", "red ", "fox", " red"), [0, 1, 0, 1, 0]),
        (("red ", "", "red"), [0, 0]),
        (("red ", " ", "red"), [0, 0]),
    ],
)
def test_turn_may_start_or_end_with_whitespace(bert, texts, expected):
    assert get_mask(bert, build_conversation(*texts)) == expected


@pytest.mark.parametrize("return_tensors", [None, "pt", "np"])
@pytest.mark.parametrize("padding_side", ["left", "right"])
def test_masks_of_padded_and_truncated_batch(return_tensors, padding_side):
    tokenizer = load_tokenizer("bert", padding_side=padding_side)
    conversations = [
        build_conversation("red ", "fox\n"),
        build_conversation("red red red ", "fox fox fox\n", "red"),
    ]
    kwargs = {"padding": True, "truncation": True, "max_length": 5}
    masks = get_mask(tokenizer, conversations, return_tensors=return_tensors, **kwargs)
    padded_mask = [0, 0, 0, 0, 1] if padding_side == "left" else [0, 1, 0, 0, 0]
    assert (masks.tolist() if hasattr(masks, "tolist") else masks) == [padded_mask, [0, 0, 0, 1, 1]]


@given(st.lists(st.text("ab é🤗\n", max_size=5), min_size=1, max_size=5))
def test_mask_marks_tokens_that_overlap_assistant_turns(gpt2, texts):
    is_assistant_character = [index % 2 == 1 for index, text in enumerate(texts) for _ in text]
    if not all(texts[1::2]) or not is_assistant_character:
        return
    offsets = gpt2("".join(texts), return_offsets_mapping=True)["offset_mapping"]
    expected = [int(any(is_assistant_character[start:end])) for start, end in offsets]
    assert get_mask(gpt2, build_conversation(*texts)) == expected


def test_correct_mask_is_unchanged_and_not_counted(bert):
    conversation = build_conversation("red ", "fox", " red")
    with patches_disabled():
        expected = capture_outcome(bert.apply_chat_template, conversation, **MASK_KWARGS)
    with count_patch_calls() as call_counts:
        assert capture_outcome(bert.apply_chat_template, conversation, **MASK_KWARGS) == expected
    assert "assistant-masks" not in call_counts


def test_assistant_turn_may_be_first(bert):
    messages = [{"role": "assistant", "content": "fox "}, {"role": "user", "content": "red red"}]
    assert get_mask(bert, messages) == [1, 0, 0]


@requires_version("4.54")
@pytest.mark.parametrize("return_tensors", [None, "pt"])
def test_processor_mask_without_media(return_tensors):
    image_processor = transformers.CLIPImageProcessor()
    processor = transformers.LlavaProcessor(image_processor, load_tokenizer("gpt2"))
    messages = [
        {**message, "content": [{"type": "text", "text": message["content"]}]}
        for message in build_conversation("red ", "fox", " red")
    ]
    template = TEMPLATE.replace("['content']", "['content'][0]['text']")
    kwargs = {"chat_template": template, "tokenize": True, "return_tensors": return_tensors}
    masks = get_mask(processor, messages, **kwargs)
    assert list(map(int, masks[0])) == [0, 1, 0]


@requires_version(max_version_exclusive="5.24")
@pytest.mark.parametrize("template_source", ["attribute", "named_template", "closure", "fn_kwargs"])
def test_map_does_not_reuse_cached_wrong_masks(datasets, tiny_bert, template_source, tmp_path):
    rows = {"messages": [build_conversation("a ", "b ", "c")]}
    datasets.Dataset.from_dict(rows).save_to_disk(str(tmp_path))
    dataset = datasets.load_from_disk(str(tmp_path))
    templates = {"attribute": TEMPLATE, "named_template": {"default": TEMPLATE}}
    tiny_bert.chat_template = templates.get(template_source)
    closure_template = TEMPLATE if template_source == "closure" else None
    fn_kwargs = {"template": TEMPLATE} if template_source == "fn_kwargs" else {}

    def encode_row(row, template=None):
        kwargs = {"return_dict": True, "return_assistant_tokens_mask": True}
        template = template or closure_template
        return dict(
            tiny_bert.apply_chat_template(row["messages"], chat_template=template, **kwargs)
        )

    with patches_disabled():
        assert dataset.map(encode_row, fn_kwargs=fn_kwargs)[0]["assistant_masks"] == [0, 1, 1]
    for _ in range(2):
        assert dataset.map(encode_row, fn_kwargs=fn_kwargs)[0]["assistant_masks"] == [0, 1, 0]
    assert len(list(tmp_path.glob("cache-*"))) == 2


@pytest.mark.parametrize(
    ("template", "has_generation_block"),
    [
        (None, False),
        ("{% if add_generation_prompt %}a{% endif %}", False),
        ("{% generation %}a{% endgeneration %}", True),
        ("{%-generation\r\n-%}a{%- endgeneration -%}", True),
    ],
)
def test_hash_changes_only_with_generation_block(
    datasets, tiny_bert, template, has_generation_block
):
    tiny_bert.chat_template = template
    with patches_disabled():
        unpatched_hash = datasets.fingerprint.Hasher.hash(tiny_bert)
    is_changed = datasets.fingerprint.Hasher.hash(tiny_bert) != unpatched_hash
    assert is_changed == (has_generation_block and IS_PATCH_NEEDED)
