"""Settings from the environment and from `config.toml` in the home, read once."""

import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, SecretStr, ValidationError
from pydantic.types import PathType
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from toolkiln.disk import CONFIG_FILE, absolute, home_folder, replace_files
from toolkiln.domain.errors import ToolkilnError
from toolkiln_sandbox.guest.walls import confinement
from toolkiln_sandbox.policy import Mode

_RELATIVE_DATABASE = re.compile(r"sqlite:///[^/~]")


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]


@dataclass(frozen=True)
class GivenKey:
    """An OPENAI_API_KEY, and the endpoint that is set in the same place. An empty one is OpenAI's own."""

    value: SecretStr
    endpoint: str
    is_from_shell: bool


def best_sandbox() -> Mode:
    return "wasm" if confinement.obstacle() else "kernel"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TOOLKILN_", env_ignore_empty=True, frozen=True)

    home: Path = Field(exclude=True)
    cache: Annotated[Path, AfterValidator(absolute)] = Field(
        default_factory=lambda: platformdirs.user_cache_path("toolkiln")
    )
    database_url: str | None = None
    vault_key: SecretStr | None = None
    old_vault_key: SecretStr | None = None
    organisation: str = Field(default="default", pattern=r"^[^\x00-\x1f]{1,100}$")
    keep_calls_days: float = Field(default=7, ge=0, le=3650)
    theme: str = "textual-dark"

    model: str | None = None
    openai_base_url: str | None = Field(default=None, validation_alias="openai_base_url")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="openai_api_key")
    chosen_endpoint: str | None = None
    """The endpoint that was chosen in the app. It is sent its own key from the vault, and never OPENAI_API_KEY."""
    send_key_to: Words = []
    withhold_key_from: Words = []
    model_timeout: float = Field(default=180, gt=0)
    model_context: int = Field(default=32_768, ge=2048)
    max_agent_steps: int = Field(default=12, ge=1, le=100)
    max_attempts: int = Field(default=6, ge=1, le=20)
    look: bool = True
    max_looks: int = Field(default=12, ge=1, le=100)
    second_opinion: bool | None = None
    """By default only a capable model is asked for one."""

    sandbox: Annotated[Mode, BeforeValidator(lambda text: str(text).strip().lower())] = Field(
        default_factory=best_sandbox
    )
    pyodide_url: str | None = None
    worker_url: str | None = None
    worker_token: SecretStr | None = None
    allow_unconfined_interpreter: bool = False
    max_timeout: float = Field(default=300, ge=30)
    max_memory_mb: int = Field(default=4096, ge=256)
    max_concurrent_runs: int = Field(default=8, ge=1)
    max_queued_runs: int = Field(default=128, ge=0)
    allowed_packages: Words = []
    allowed_npm_packages: Words = []
    package_index: str | None = None
    ca_bundle: Annotated[Path, AfterValidator(absolute), PathType("file")] | None = None
    allow_link_local: bool = False

    max_body_mb: float = Field(default=10, gt=0, le=1024)
    max_requests_per_minute: int = Field(default=30_000, ge=1)
    max_concurrent_turns: int = Field(default=64, ge=1)

    _given_keys: tuple[GivenKey, ...] = PrivateAttr(default=())

    @property
    def given_keys(self) -> tuple[GivenKey, ...]:
        """The environment's, and then the file's."""
        return self._given_keys

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # `load` passes the config file as arguments, and the environment wins over it.
        return env_settings, init_settings


def load(home: Path | str | None = None) -> Settings:
    folder = home_folder(home)
    config = folder / CONFIG_FILE
    try:
        stored = tomllib.loads(config.read_text(encoding="utf-8-sig")) if config.exists() else {}
    except (OSError, ValueError, RecursionError) as error:
        form = ' Write each line as name = "value", in UTF-8, with plain spaces and straight quotes.'
        advice = form if isinstance(error, ValueError) else ""
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ToolkilnError(f"Could not read {config}: {reason}. Correct it, or remove it.{advice}") from None
    # Empty means unset, as in the environment. An empty chosen endpoint is OpenAI's own.
    values = {_setting_name(key): value for key, value in stored.items() if value != "" or key == "chosen_endpoint"}
    values["home"] = folder
    try:
        settings = Settings(**values).model_copy(update={"home": folder})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        why = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        variable = name.upper() if name.startswith("openai") else f"TOOLKILN_{name.upper()}"
        where = variable if os.environ.get(variable) else f"`{name}` in {config}"
        raise ToolkilnError(f"{where} is not valid: {why}. See docs/settings.md.") from None
    if settings.database_url == values.get("database_url") and _RELATIVE_DATABASE.match(settings.database_url or ""):
        raise ToolkilnError(
            f"`database_url` in {config} is a relative path, so each working folder would have a library of its own. "
            "Write the full path, after four slashes: sqlite:////FOLDER/FILE."
        )
    settings._given_keys = tuple(  # noqa: SLF001
        GivenKey(SecretStr(str(place["openai_api_key"])), str(place.get("openai_base_url", "")), place is not values)
        for place in (EnvSettingsSource(Settings)(), values)
        if place.get("openai_api_key")
    )
    return settings


def remember(home: Path, **values: str | list[str] | None) -> None:
    """Write settings to the config file, keeping the user's comments. None removes one."""
    import tomlkit

    config = home / CONFIG_FILE
    try:
        document = tomlkit.parse(config.read_text(encoding="utf-8-sig") if config.exists() else "")
        for name, value in values.items():
            for other_spelling in [key for key in document if _setting_name(key) == name and key != name]:
                del document[other_spelling]
            if value is None:
                document.pop(name, None)
            else:
                document[name] = value
        # Resolved, so that a link into the user's dotfiles stays a link.
        replace_files({config.resolve(): tomlkit.dumps(document).encode()}, private=[config.resolve()])
    except (OSError, ValueError, RecursionError) as error:
        raise ToolkilnError(f"Could not change {config}: {error}. Correct that, and try again.") from None


def _setting_name(key: str) -> str:
    return key.lower().replace("-", "_").removeprefix("toolkiln_")
