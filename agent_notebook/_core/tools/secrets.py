"""The files that are likely to hold secrets, by their names."""

from __future__ import annotations

import fnmatch
import os
import re
from pathlib import Path

SECRET_NAMES = (
    *(".env", ".env[._-]*", "*.env", ".envrc", ".netrc", ".pgpass", ".npmrc", ".pypirc", ".htpasswd", ".databrickscfg"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.tfvars", "*.tfstate"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker"),
    *("*credentials*", "secret", "secrets", "*secret.*", "*secrets.*", "client_secret*", "service?account*.json"),
    *(
        "kaggle.json",
        "*api?key*",
        "*apikey*",
        "private?key*",
        "password",
        "password.*",
        "passwords.*",
        "token",
        "*_token",
    ),
    *(f"{start}{word}.{kind}" for start in ("", "*[._-]") for word in ("key", "token") for kind in ("txt", "json")),
)
_USUAL = re.compile("|".join(map(fnmatch.translate, SECRET_NAMES)))
# What editors, file managers and people add to the name of a copy: at its start, at its end, or before a suffix.
_COPY_WORDS = (
    *("checkpoint", "copy", "backup", "bak", "bkp", "old", "orig", "original", "prev", "new", "save", "saved"),
    *("tmp", "temp", "swp", "swo", "autosave", "gz", "bz2", "xz", "zip"),
)
_WORD = "|".join(_COPY_WORDS)
_COPY_MARK = re.compile(
    rf"^(copy of |({_WORD})[ _-]|\.?#|\._|\.~|~\$?|\.(?=.*\.sw[op]$))"
    rf"|([ ._-]+({_WORD})\d*|[ ._-]*\([^()]*\)|[ ._-]+\d[\dt]*z?|\.?~(\d+~)?|#)(?=$|\.)"
)
# Globs that cover every such copy, and some innocent names too, for a folder that is too large to look through.
LOOSE_NAMES = tuple(re.sub(r"\*+", "*", "*" + re.sub(r"(?<!\[)\.", "*.", name) + "*") for name in SECRET_NAMES)


def is_secret(path: str, cwd: Path) -> bool:
    """By the name as given, and by where it leads."""
    given = cwd / os.path.expanduser(path)
    for candidate in (Path(os.path.normpath(given)), Path(os.path.realpath(given))):
        parts = candidate.relative_to(cwd).parts if candidate.is_relative_to(cwd) else candidate.parts
        if any(map(is_secret_file_name, parts)):
            return True
    return False


def is_secret_file_name(name: str) -> bool:
    """A copy or a backup of a secret is a secret, and so is a copy of that."""
    names = {name.lower()}
    while names:
        if any(map(_USUAL.match, names)):
            return True
        # The first mark and the last are each taken off in turn, since the original's name may seem to have one.
        marks = [(name, list(_COPY_MARK.finditer(name))) for name in names]
        names = {name[: mark.start()] + name[mark.end() :] for name, found in marks for mark in found[:1] + found[-1:]}
    return False


def is_usual_secret_name(name: str) -> bool:
    return bool(_USUAL.match(name.lower()))
