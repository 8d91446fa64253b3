"""systems.yaml: the systems under test, and the judges."""

import json
from pathlib import Path
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pytest_auditevals.errors import InputError, refuse, suggest
from pytest_auditevals.files.settings import Settings, SettingsFile, read_settings
from pytest_auditevals.files.text import read_text, shown

Provider = Literal["anthropic", "openai", "openai-chat", "litellm", "python", "command"]
MODEL_PROVIDERS = ("anthropic", "openai", "openai-chat", "litellm")
EXPORT_FORMAT = 1
_NEEDS = {"python": "callable", "command": "command"}


class Retrieval(Settings):
    method: str  # bm25, tfidf, or the user's own "module:function"
    top_k: PositiveInt = 10

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        if self.method not in ("bm25", "tfidf") and ":" not in self.method:
            raise ValueError(f"method {self.method!r} is not known. Use bm25, tfidf or module:function.")
        return self


class Prices(Settings):
    """US dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class SystemConfig(Settings):
    provider: Provider
    description: str = ""  # Shown beside the name in every output.
    model: str = ""
    callable: str = ""
    command: tuple[str, ...] = ()
    prompt: str = ""  # a file
    prompt_text: str = ""  # the file's text once it is read, or the prompt itself
    params: dict[str, Any] = Field({})
    retrieval: Retrieval | None = None
    output_schema: str = Field("", validation_alias="schema", serialization_alias="schema")
    to_answer: str = ""
    base_url: str = ""
    api_key_env: str = ""
    timeout: PositiveFloat = 600
    retries: NonNegativeInt = 6
    requests_per_minute: PositiveFloat | None = None
    tokens_per_minute: PositiveFloat | None = None
    prices: Prices | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not getattr(self, needed := _NEEDS.get(self.provider, "model")):
            raise ValueError(f"the provider {self.provider} needs `{needed}`. Add it.")
        # Settings go on record and into reports, so none may hold a key.
        address = urlsplit(self.base_url)
        if address.username or address.password or address.query:
            raise ValueError("base_url holds a password or a query. Give the key through api_key_env.")
        if self.base_url and address.scheme not in ("http", "https"):
            raise ValueError("base_url must start with http:// or https://.")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("api_key_env takes the name of an environment variable, not the key itself.")
        if secret := self.params.keys() & {"api_key", "extra_headers", "headers"}:
            raise ValueError(f"params go on record, so {min(secret)} cannot be one. Use api_key_env.")
        return self

    def to_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class Systems:
    """The systems of one file, by name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._configs: dict[str, SystemConfig] = {}
        if not path.exists():
            return
        settings = read_settings(path, typed_under="params")
        if not isinstance(settings.data, dict):
            raise InputError(f"{settings.place()}: write each system as `name: {{provider: ...}}`.")
        problems = []
        for name in settings.data:
            try:
                config = settings.validate(
                    SystemConfig, _extended(settings, path.parent, name, ()), at=[name]
                )
                self._configs[name] = self._with_prompt(config)
            except InputError as error:
                problems += error.problems
        refuse(problems)

    @property
    def names(self) -> list[str]:
        return list(self._configs)

    def _with_prompt(self, config: SystemConfig) -> SystemConfig:
        if not config.prompt:
            return config
        return config.model_copy(update={"prompt_text": read_text(self.path.parent / config.prompt)})

    def get(self, name: str, base: str | None = None) -> SystemConfig:
        """A system of the file, an export, or PROVIDER/MODEL with `base`'s prompt, schema and retrieval."""
        if name in self._configs:
            return self._configs[name]
        if name.endswith(".json"):
            return _exported(Path(name) if Path(name).is_file() else self.path.parent / name)
        provider, _, model = name.partition("/")
        if provider in MODEL_PROVIDERS and model:
            kept = self.get(base).to_data() if base and base != name else {}
            keys = {"prompt", "prompt_text", "schema", "to_answer", "retrieval"}
            if kept.get("provider") == provider:
                # The same API at the same address: dropping base_url would send the documents elsewhere.
                keys = kept.keys() - {"description", "prices"}
            kept = {key: value for key, value in kept.items() if key in keys}
            return SystemConfig.model_validate({**kept, "provider": provider, "model": model})
        if model:
            raise InputError(f"{name!r} names no provider of models. {suggest(provider, MODEL_PROVIDERS)}")
        if not self.path.exists():
            raise InputError(
                f"{shown(self.path)}: is missing, and should define the system {name!r}. Create it, or "
                "name another file in the ini option audit_systems."
            )
        raise InputError(f"{shown(self.path)}: there is no system {name!r}. {suggest(name, self._configs)}")


def _extended(settings: SettingsFile, folder: Path, name: str, children: tuple[str, ...]) -> Any:
    """A system's keys over those of the one that it extends. A key is replaced whole."""
    own = settings.data[name]
    if not isinstance(own, dict):
        providers = ", ".join(get_args(Provider))
        raise InputError(f"{settings.place(name)}: {name} needs a `provider`, one of: {providers}.")
    if "extends" not in own:
        return own
    parent, place = str(own["extends"]), settings.place(name, "extends")
    if parent in (name, *children):
        raise InputError(f"{place}: {name} ends up extending itself. Break the circle.")
    if parent in settings.data:
        inherited = _extended(settings, folder, parent, (name, *children))
    elif parent.endswith(".json"):
        inherited = _exported(folder / parent).to_data()
    else:
        raise InputError(f"{place}: there is no system {parent!r}. {suggest(parent, settings.data)}")
    # Either key gives the prompt, so an inherited file must not win over a system's own text.
    replaced = {"extends"} | ({"prompt"} - own.keys() if "prompt_text" in own else set())
    return {key: value for key, value in {**inherited, **own}.items() if key not in replaced}


def _exported(path: Path) -> SystemConfig:
    """The system in a file that `auditevals export` wrote."""
    try:
        data = json.loads(read_text(path))
        if data["format"] > EXPORT_FORMAT:
            raise InputError(f"{shown(path)}: has format {data['format']}. Upgrade pytest-auditevals.")
        system = data["system"]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{shown(path)}: damaged, or not an export. Run `auditevals export` again."
        ) from None
    return SettingsFile(shown(path), system, {}).validate(SystemConfig)
