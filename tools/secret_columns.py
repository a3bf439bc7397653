"""Columns that are never sampled, nor shown by a look-up."""

import re

_SECRET = re.compile(
    r"passw(or)?d|passphrase|passcode|secret(?!ar)|credential|(api|private|access|session|encryption) ?key"
    r"|\b(pass|pwd|pw|senhas?|segredo|hash(ed)?|digest|salt|tokens?|otp|totp|pin|cvv|cvc|ssn|card number)\b"
)


def is_secret(name: str) -> bool:
    return bool(_SECRET.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower()))
