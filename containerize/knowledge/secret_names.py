"""Which variables, keys and flags hold a secret."""

from __future__ import annotations

import functools
from itertools import pairwise

from containerize.syntax.patterns import pattern, rare

_SECRET_WORDS = frozenset(
    "AUTH AUTHORIZATION BEARER COOKIE CREDENTIAL CREDENTIALS CREDS DSN JWT KEY KEYS PASS PASSCODE PAT PW "
    "SAS SECRETS SIG SIGNATURE WEBHOOK".split()
)
# These also count when run together with another word, as in PGPASSWORD.
_SECRET_ENDINGS = tuple(
    "ACCESSKEY ACCOUNTKEY APIKEY APPKEY AUTHKEY LICENSEKEY MASTERKEY PASSPHRASE PASSWD PASSWORD PRIVATEKEY "
    "SECRET SECRETKEY TOKEN".split()
)
_HARMLESS_NAMES = frozenset(("key", "keys", "secrets", "imagePullSecrets", "imagePullSecret", "PASS", "pass"))
_HARMLESS_FIRST = frozenset("ALLOW DISABLE ENABLE MAX MIN NCCL NO NUM REQUIRE SKIP".split())
# The last word says what the value is: a fact about a secret, not the secret.
_HARMLESS_LAST = frozenset(
    "ALGORITHM ARGS BACKEND BUDGET COUNT DIM DIR DISABLED DOMAIN ENABLE ENABLED ENDPOINT ENV ERROR "
    "EXCEPTION EXPIRATION EXPIRY FIELD FILE FORMAT HOST IDS INDEX INDICES INTERVAL LEN LENGTH LIMIT METHOD "
    "MINUTES MODE NAME NAMESPACE PATH POLICY PORT PROB PROVIDER RATE RATIO REF REQUIRED SECONDS SIZE SOCK "
    "STDIN STRATEGY THRESHOLD TIMEOUT TTL TYPE USER USERNAME VERSION".split()
)
# In machine learning, most tokens are pieces of text and most keys are columns of a data set.
_HARMLESS_BEFORE = {
    "TOKEN": "AUDIO BOS CLASS CLS END EOD EOS EOT FIRST IMAGE INITIALIZER LAST MASK NEXT PAD PATCH PER "
    "PLACEHOLDER SEP SPECIAL START STOP UNK VIDEO",
    "KEY": "ANSWER CACHE CAPTION CHOSEN CONTENT DATA DATASET IMAGE INPUT JSON LABEL METRIC OUTPUT PARTITION "
    "PROMPT PUB PUBLIC REJECTED RESPONSE REWARD SORT TEXT TOPOLOGY",
    "KEYS": "DICT IGNORE INPUT JSON LABEL MISSING PUBLIC UNEXPECTED",
    "PASS": "BACKWARD FIRST FORWARD MULTI SECOND SINGLE TWO",
    "SECRET": "EXISTING PULL",
    "SECRETS": "PULL",
}
_HARMLESS_AFTER = {
    "TOKEN": "DISPATCHER DROP DTYPE EMBEDDINGS ID LEVEL URL",
    "KEY": "PREFIX VALUE",
    "PASS": "AT THROUGH",
    "AUTH": "URL",
}
_OTHER_ENDINGS = rare(r".[_-]pwd$|conn(ection)?_?str(ing)?$", marks=("pwd", "conn"))
_WORD = pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NOT_A_SECRET = pattern(
    r"""(?ix)
    | true | false | yes | no | on | off | null | none | ~ | \d{1,3} | \d\.\d+ | \*+ | \[\]
    | \$\$?(?-i:[A-Z0-9_]+|[a-z_]+) | \$\(.*\)                              # a variable or a command gives it
    | (?:\$\{\w+:?-)* \$\$?[({]\w+(?:\[@\]?)?(?::?\?.*|:?-)?[)}]*
    | \$?\{\{.* | <[\w -]+> | \.\.\. | (?-i:VALUE|NAME|KEY|TOKEN)            # it is put in later
    | (?:~|\.{0,2})(?:/[\w.-]+)+\.[a-z]{2,5} | /(?:run|var|etc|root|home)/[\w./-]+   # a file holds it
    """
)


@functools.lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    words = [word.upper() for word in _WORD.findall(name)]
    if not words or name in _HARMLESS_NAMES or words[0] in _HARMLESS_FIRST or words[-1] in _HARMLESS_LAST:
        return False
    if _OTHER_ENDINGS.search(name.lower()):
        return True
    harmless = set()
    for position, (first, second) in enumerate(pairwise(words)):
        if first in _HARMLESS_BEFORE.get(second, "").split():
            harmless.add(position + 1)
        if second in _HARMLESS_AFTER.get(first, "").split():
            harmless.add(position)
    return any(
        word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS)
        for position, word in enumerate(words)
        if position not in harmless
    )


def could_be_secret(value: str) -> bool:
    """False for a switch or a small number, a reference such as `$TOKEN`, and the path of a key file."""
    return not _NOT_A_SECRET.fullmatch(value)


def is_secret(name: str, value: str | None = None) -> bool:
    """Whether a variable, key or flag of this name holds a secret. Pass its value where that is known."""
    return _is_secret_name(name) and (value is None or could_be_secret(value))
