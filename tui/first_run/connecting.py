"""Puts the user's choice of a model into effect, and remembers it."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.endpoint import find_endpoint
from greenroom.core.models.keys import forget_key, hold_key, key_source, save_key
from greenroom.core.models.providers import HOSTED, Hosted
from greenroom.core.settings import save_default_model
from greenroom.tui.sources.live import LiveSource

if TYPE_CHECKING:
    from greenroom.tui.app import Workbench
    from greenroom.tui.first_run.dialog import ModelChoice


async def connect(app: "Workbench", engine: LiveSource, *, if_needed: bool = False) -> bool:
    """Let the user choose a model, and return whether there is now one to work with.

    With `if_needed`, ask only if no model is set, or its key is missing.
    """
    settings, model = await engine.use(lambda it: (it.settings, it.model_name), idle=not if_needed)
    keyless = await asyncio.to_thread(_without_key, model, settings.api_base)
    if if_needed and model and not keyless:
        return True
    from greenroom.tui.first_run.dialog import ConnectDialog, Forget

    chosen = await app.push_screen_wait(ConnectDialog(settings, keyless))
    if chosen == "demo":
        app.demo_wanted = True
        app.exit()
    elif isinstance(chosen, Forget):
        await asyncio.to_thread(forget_key, chosen.provider)
        app.feed.say(f"The key for {chosen.provider.label} is removed from the keyring.", lasting=True)
    elif chosen:
        only_a_key = keyless is not None and chosen.provider is keyless
        warnings = [] if only_a_key else await asyncio.to_thread(_remember, chosen, engine.root)
        if chosen.provider and chosen.key:
            warnings += await asyncio.to_thread(_keep_key, chosen.provider, chosen.key)
        await engine.use_connection(chosen.model, chosen.api_base)
        app.feed.say(f"Using {chosen.model}. /model and /connect change it.", lasting=True)
        for warning in warnings:
            app.feed.say(warning, "warning", lasting=True)
        return True
    elif keyless or not model:
        missing = f"There is no key for {keyless.label}." if keyless else "No model is set."
        app.feed.say(f"{missing} /connect asks again; !commands work meanwhile.", "warning", lasting=True)
    return False


def _without_key(model: str, api_base: str | None) -> Hosted | None:
    # A name with no prefix would need litellm's table, which is not worth a wait at each launch.
    if provider := HOSTED.get(model.partition("/")[0]):
        try:
            find_endpoint(model, api_base, None)
        except ConfigurationError:
            return provider
    return None


def _remember(chosen: "ModelChoice", root: Path) -> list[str]:
    try:
        # Only a local server's address was typed in the dialog.
        save_default_model(root, chosen.model, None if chosen.provider else chosen.api_base)
    except ConfigurationError as error:
        return [f"{error} The choice holds until you quit."]
    return []


def _keep_key(provider: Hosted, key: str) -> list[str]:
    variable = provider.variables[0]
    if key_source(provider) == "environment":
        problem = f"The environment's key comes first at each launch. Set {variable} to the new one."
    else:
        try:
            save_key(provider, key)
            return []
        except ConfigurationError as error:
            problem = str(error)
    hold_key(provider, key)
    return [f"The key is kept only until you quit. {problem}"]
