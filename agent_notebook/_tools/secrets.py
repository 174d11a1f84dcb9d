"""The files that are likely to hold secrets, by their names."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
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


def is_secret(path: str, cwd: Path) -> bool:
    """By the name as given, and by where it leads."""
    given = cwd / os.path.expanduser(path)
    for candidate in (Path(os.path.normpath(given)), Path(os.path.realpath(given))):
        parts = candidate.relative_to(cwd).parts if candidate.is_relative_to(cwd) else candidate.parts
        if any(map(is_secret_file_name, parts)):
            return True
    return False


def is_secret_file_name(name: str) -> bool:
    return any(fnmatchcase(name.lower(), pattern) for pattern in SECRET_NAMES)
