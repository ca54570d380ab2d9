"""The dialog in which the user picks a hosted provider, a local server or the demo. It saves nothing itself."""

import asyncio
from functools import partial
from typing import Literal, NamedTuple

from greenroom.core.errors import GreenroomError
from greenroom.core.models.model import ModelError
from greenroom.core.models.probe import probe
from greenroom.core.models.providers.addresses import check_address, host_of
from greenroom.core.models.providers.endpoint import find_endpoint
from greenroom.core.models.providers.keys import clean_key, key_source
from greenroom.core.models.providers.known import HOSTED, LOCAL, Hosted, Local
from greenroom.core.models.providers.local import local_models
from greenroom.core.service.connection import ModelConnection
from greenroom.core.settings import Settings
from greenroom.tui.first_run.wizard import Step, Wizard
from greenroom.tui.widgets.choices import Choice

_NO_MODELS = {
    "ollama": "Get one with `ollama pull NAME`",
    "lm_studio": "Download one in LM Studio",
    "llama.cpp": "Start llama-server with -m FILE",
}


class ForgetKey(NamedTuple):
    """The user's wish to have a provider's key removed from the keyring."""

    provider: Hosted


class ConnectDialog(Wizard[ModelConnection | ForgetKey | Literal["demo"]]):
    """Asks where the model should run, and checks that it answers.

    `keyless` is the provider of a model that is set but has no key. The dialog on_answer opens on that key.
    """

    def __init__(self, settings: Settings, keyless: Hosted | None = None) -> None:
        self._settings = settings
        self._keyless = keyless
        self._failed: ModelConnection | None = None
        """The connection whose check failed last. Sending it again accepts it unchecked."""
        text = "Where should the model run? Nothing is contacted until you choose it."
        super().__init__(Step("Connect a model", text, "choose", self._chosen, _first_choices()))

    def on_mount(self) -> None:
        if self._keyless:
            self._chosen(self._keyless)

    def _chosen(self, choice: Hosted | Local | ForgetKey | Literal["demo"]) -> None:
        if isinstance(choice, Hosted):
            self._ask_for_key(choice)
        elif isinstance(choice, Local):
            text = f"Where does {choice.label} listen? Greenroom will ask it for its models."
            on_answer = partial(self._list_models, choice)
            self.push_step(
                Step(choice.label, text, "connect", on_answer, value=choice.address(), placeholder="Address")
            )
        else:
            self.finish(choice)

    def _ask_for_key(self, provider: Hosted) -> None:
        model = provider.model
        if provider is self._keyless and self._settings.model:
            model = self._settings.model
        connection = ModelConnection(model, self._settings.for_model(model).api_base, provider)
        where = f" at {host_of(connection.api_base)}" if connection.api_base else ""
        text = (
            f"Paste your key. One short request to {model}{where} will check it. The key goes to the system "
            "keyring, and never into a file."
        )
        placeholder = "API key, hidden"
        if key_source(provider):
            placeholder = "Enter alone uses the key that was found"
        on_answer = partial(self._check_key, provider, connection)
        self.push_step(Step(provider.label, text, "connect", on_answer, placeholder=placeholder, hidden=True))

    def _check_key(self, provider: Hosted, connection: ModelConnection, typed: str) -> None:
        if typed or not key_source(provider):
            connection = connection._replace(key=clean_key(typed, "The key"))

        async def check() -> None:
            model, api_base, _, key = connection
            try:
                await probe(model, api_base, self._settings.model_parameters, key or None)
            except ModelError as error:
                self._failed = connection
                endpoint = await asyncio.to_thread(find_endpoint, model, api_base, key or None)
                reason = str(error).replace(f" Check {endpoint.key_from}.", "")
                raise GreenroomError(f"{reason} Paste another key, or press Enter to go on anyway.") from None
            self.finish(connection)

        if connection == self._failed:
            self.finish(connection)
        else:
            self._field.select_all()
            self.wait_for(f"Asking {provider.label}…", check)

    def _list_models(self, server: Local, typed: str) -> None:
        address = _api_address(server, typed)

        async def ask() -> None:
            models = await asyncio.to_thread(local_models, server, address)
            if not models:
                raise GreenroomError(
                    f"{server.label} has no model yet. {_NO_MODELS[server.name]}, and try again."
                )
            choices = [
                Choice(
                    ModelConnection(model.name, address),
                    model.name.partition("/")[2],
                    note=f"{model.window:,} tokens" if model.window else "",
                )
                for model in models
            ]
            text = f"These are the models at {host_of(address)}. Choose one that writes Python well."
            self.push_step(Step(server.label, text, "use", self.finish, choices))

        self.wait_for(f"Asking {host_of(address)}…", ask)


def _first_choices() -> list[Choice]:
    choices = []
    for provider in HOSTED.values():
        note = "key found" if key_source(provider) else "needs a key"
        choices.append(Choice(provider, provider.label, "hosted", note))
    for server in LOCAL.values():
        choices.append(Choice(server, server.label, "local server", "no key"))
    choices.append(Choice("demo", "Demo", "a scripted model in a scratch project", "no key"))
    for provider in HOSTED.values():
        if key_source(provider) == "keyring":
            choices.append(Choice(ForgetKey(provider), "Forget", f"the keyring's key for {provider.label}"))
    return choices


def _api_address(server: Local, typed: str) -> str:
    """The address of a server's API, from what was typed.

    People give `box:8080`, as the server prints it, or add the /v1 that Ollama's own API does not have.
    """
    if "://" not in typed:
        typed = f"http://{typed}"
    address = check_address(typed)
    if server.name == "ollama":
        return address.removesuffix("/v1")
    if address.endswith(f"://{host_of(address)}"):
        return f"{address}/v1"
    return address
