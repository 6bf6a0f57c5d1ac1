"""Names and uids that look like Kubernetes' own, and are the same on every run."""

import hashlib

# Kubernetes leaves out vowels, so that no generated name spells a word.
_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_LONGEST_PREFIX = 58


def digest(seed: str) -> bytes:
    return hashlib.blake2b(seed.encode(), digest_size=16).digest()


def letters(seed: str, length: int) -> str:
    return "".join([_ALPHABET[byte % len(_ALPHABET)] for byte in digest(seed)[:length]])


def generated_name(owner: str, seed: str) -> str:
    return f"{owner}-"[:_LONGEST_PREFIX] + letters(seed, 5)


def uid_from(seed: str) -> str:
    digits = digest(seed).hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
