"""The 64-bit digests that identify call sites, arguments and results in a record."""

import hashlib


def digest_text(text: str) -> str:
    return digest_bytes(text.encode(errors="surrogatepass"))


def digest_bytes(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()
