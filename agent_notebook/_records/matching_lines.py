"""A program that prints a hash of what a search finds. It has a process to itself, since a pattern can take for ever.

It is run by its path, and must import nothing from the package.
"""

from __future__ import annotations

import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Any


def found_in(text: str, search: dict[str, Any]) -> object:
    """As much of one file as the search shows. Empty if it shows none."""
    flags = re.MULTILINE
    if search.get("-i"):
        flags |= re.IGNORECASE
    # Python reads these otherwise than ripgrep does, so then any change to the file counts.
    if search.get("multiline") or re.search(r"\[:|\\[<>]|\\b\{|&&|~~", search["pattern"]):
        return text
    try:
        pattern = re.compile(search["pattern"], flags)
    except re.error:
        return text
    lines = text.split("\n")
    hits = [at for at, line in enumerate(lines) if pattern.search(line)]
    if search.get("output_mode") == "count" and not search.get("-o"):
        return len(hits)
    if search.get("output_mode") not in ("content", "count"):
        return bool(hits)
    around = max(int(search.get(name) or 0) for name in ("-A", "-B", "-C", "context"))
    return [[at, lines[max(at - around, 0) : at + around + 1]] for at in hits]


def main() -> None:
    search, files = json.load(sys.stdin)
    sha = hashlib.sha256()
    for name, path in files:
        try:
            with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
                start = file.read(8192)
                text = "" if "\0" in start else start + file.read()  # binary files are not searched
        except OSError:
            continue
        if text and (found := found_in(text, search)):
            sha.update(json.dumps([name, found]).encode())
    sys.stdout.write(sha.hexdigest()[:32])


if __name__ == "__main__":
    main()
