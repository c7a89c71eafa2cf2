"""The parameters through which a tokenizer or a processor receives text."""

# The parameters that can accompany the first text. `tokenize` names its second text `pair`.
SECONDARY_TEXT_PARAMETERS = frozenset(("text_pair", "pair", "text_target", "text_pair_target"))

TEXT_PARAMETERS = "text", "batch_text_or_text_pairs", *sorted(SECONDARY_TEXT_PARAMETERS)
