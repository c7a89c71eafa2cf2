"""The inputs that each tokenizer encodes."""

# ruff: noqa: RUF001

# The "plain" texts have single spaces between words, and no character that a normalizer changes.
TEXTS = {
    "plain": [
        "Hello, World! It's 9:30 and they don't know.",
        "the quick brown fox jumps over the lazy dog",
        "1234567 + 89 = 1234656, or 3.14 in 2024",
        "f(x)=[a_b**2]; HTTPServer.get_url()",
    ],
    "script": [
        "café naïve Über résumé",
        "m² ﬁn Ｗide ½ …",
        "cafe\u0301 ``quoted'' “curly”",
        "日本語のテキスト 中文",
        "Привет, мир! مرحبا 한국어",
        "I 🤗 you 👍🏽 ꙮꙮ",
    ],
    "space": [
        " leading",
        "trailing ",
        "a  b   c    d",
        "def f(x):\n    return x  # 100\n\n",
        "one\ntwo\n\nthree",
        "tab\tand\r\nbreak\u00a0no\u200bwidth",
        "",
    ],
    "special": ["a{eos}b", "a {eos} b", "{bos}hello there", "the {mask} is here", "x {unk}y"],
    "added": ["a newword b", "anewwordb NewWord", "<|tool|>call <|tool|> it", "a Big Deal here"],
}
PAIR = "What is it?", "The lazy dog."
WORDS = ["Hello", "world", ",", "it's", "1234"]
