"""The settings files that the CLI would load. They are only read here, to say what it will do."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._core.transcript import Json

MANAGED_FOLDERS = {
    "Linux": "/etc/claude-code",
    "Darwin": "/Library/Application Support/ClaudeCode",
    "Windows": r"C:\Program Files\ClaudeCode",
}


@dataclass(frozen=True)
class Layer:
    origin: str
    values: Json
    managed: bool = False  # set by an administrator, so it outranks every option

    def section(self, name: str) -> Json:
        value = self.values.get(name)
        return value if isinstance(value, dict) else {}


def loaded_layers(options: Json, environ: Mapping[str, str], cwd: Path) -> list[Layer]:
    """Weakest first. Setting sources govern only the user's and the folder's files."""
    sources = options.get("setting_sources") or ()
    files = {
        "user": user_settings_file(environ),
        "project": cwd / ".claude" / "settings.json",
        "local": cwd / ".claude" / "settings.local.json",
    }
    state = state_file(environ)
    return [
        Layer(str(state), {"env": read_object(state).get("env")}),
        *(_file_layer(path) for source, path in files.items() if source in sources),
        *_given_layers(options, cwd),
        *_managed_layers(),
    ]


def environ_with(layers: list[Layer], environ: Mapping[str, str]) -> dict[str, str]:
    """A layer's `env` outranks the process's own."""
    return {**environ, **{name: str(value) for layer in layers for name, value in layer.section("env").items()}}


def home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("USERPROFILE" if platform.system() == "Windows" else "HOME") or Path.home())


def config_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home(environ) / ".claude")


def user_settings_file(environ: Mapping[str, str]) -> Path:
    return config_folder(environ) / "settings.json"


def state_file(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home(environ)) / ".claude.json"


def read_object(path: Path) -> Json:
    """Empty if the file is missing or broken."""
    with suppress(OSError, ValueError):
        return _parse(path.read_text(encoding="utf-8-sig"))
    return {}


def _parse(text: str) -> Json:
    with suppress(ValueError):
        if isinstance(values := json.loads(text), dict):
            return values
    return {}


def _file_layer(path: Path) -> Layer:
    return Layer(str(path), read_object(path))


def _given_layers(options: Json, cwd: Path) -> Iterator[Layer]:
    given = str(options.get("settings") or options.get("extra_args", {}).get("settings") or "").strip()
    if given.startswith("{"):
        yield Layer("the settings option", _parse(given))
    elif given:
        yield _file_layer(cwd / given)


def _managed_layers() -> Iterator[Layer]:
    if folder := MANAGED_FOLDERS.get(platform.system()):
        for path in (Path(folder, "managed-settings.json"), *sorted(Path(folder).glob("managed-settings.d/*.json"))):
            yield Layer(str(path), read_object(path), managed=True)
