"""Decides a session's settings and model, from the flags, the settings files and what the session last used."""

import os
from pathlib import Path

from msgspec.structs import replace

from greenroom.core.errors import ConfigurationError, GreenroomError
from greenroom.core.models.model import Model
from greenroom.core.models.providers.catalogue import default_model, efforts_of
from greenroom.core.models.providers.efforts import EFFORTS, Effort
from greenroom.core.models.resolve import SCRIPT_PREFIX, resolve_model
from greenroom.core.service.kept_flags import Destination, Flags, address_of
from greenroom.core.service.no_model import NO_MODEL, NoModel
from greenroom.core.service.options import Mode, SessionOptions
from greenroom.core.settings import Settings, load_settings


class SessionConfiguration:
    """The options, settings and model that are in force.

    A session's conversation goes to no other model or address unasked. Where it is in doubt which one a
    session had, none is chosen, so that the user does.
    """

    def __init__(self, options: SessionOptions) -> None:
        self.options = options
        self.settings = _load_settings(options)
        self.model_name = self.settings.model or default_model() or ""
        """Empty while there is no model."""
        self.why_no_model = NO_MODEL

    def make_model(self) -> Model:
        if not self.model_name:
            return NoModel(self.why_no_model)
        return _resolve(self.model_name, self.settings)

    def use_model(self, name: str) -> Model:
        """Take the model that the user named. If it cannot be made, nothing changes."""
        settings = self.settings.for_model(name)
        model = _resolve(name, settings)
        self._choose(name, settings.api_base)
        return model

    @property
    def chosen_effort(self) -> Effort | None:
        """The effort that the session, a flag or a setting asks for, if any does."""
        return self.options.effort or self.settings.effort

    def effort(self) -> Effort | None:
        """The effort to ask of the model. The choice waits for another model if this one lacks that level."""
        chosen = self.chosen_effort
        if chosen and (chosen == "default" or chosen in efforts_of(self.model_name)):
            return chosen
        return None

    def shown_effort(self) -> Effort:
        """The effort that the model is sent, which `model_parameters` may give too."""
        effort = self.effort() or self.settings.model_parameters.get("reasoning_effort")
        return next((level for level in EFFORTS if level == effort), "default")

    def check_effort(self, effort: Effort) -> None:
        """Raise unless the model has this effort."""
        levels = efforts_of(self.model_name)
        if effort == "default" or effort in levels:
            return
        if levels:
            raise ConfigurationError(
                f"{self.model_name} has no effort {effort!r}. Its levels are {', '.join(levels)}."
            )
        raise ConfigurationError(
            f"{self.model_name or 'The model'} has no known levels of effort. If it takes one all the same, "
            "set reasoning_effort under [model_parameters]."
        )

    def return_to(self, last: Destination) -> None:
        """Choose the model and the address that a session had."""
        if last.model == self.model_name:
            # For the same model, an address that is given now replaces the old one.
            if last.address and not address_of(last.model, self.settings):
                self._choose(last.model, last.address)
        elif last.certain:
            self._choose(last.model, self.options.api_base or last.address)
        elif not self.model_name.startswith(SCRIPT_PREFIX):  # A scripted model sends nothing anywhere.
            self._choose_none(last)

    def differs_from(self, last: Destination) -> bool:
        """Whether a session that last went there needs another model or address than those in force."""
        if last.certain:
            return last != self.destination()
        return last.model != self.model_name

    def change_to(self, last: Destination, kept: Flags) -> Model:
        """Drop the model in force, and take the one that `--resume` would for a session with these records."""
        try:
            self.options = self.options._replace(model=kept.model, api_base=kept.api_base)
            fresh = _load_settings(self.options)
            self.settings = replace(
                self.settings, model=fresh.model, api_base=fresh.api_base, context_window=fresh.context_window
            )
            self.model_name = fresh.model or default_model() or ""
            self.return_to(last)
            return self.make_model()
        except GreenroomError:
            self._choose_none(last)
            return self.make_model()

    def destination(self) -> Destination | None:
        """Where requests go now."""
        if not self.model_name:
            return None
        return Destination(_portable(self.model_name), address_of(self.model_name, self.settings))

    def flags(self, mode: Mode) -> Flags:
        """What a session keeps of the options. Its mode is kept only if the user chose it."""
        options = self.options
        model = _portable(options.model) if options.model else None
        mode_was_chosen = options.mode is not None or mode != self.settings.mode
        folders = tuple(os.fsencode(folder.absolute()) for folder in options.add_dirs)
        return Flags(
            model,
            options.api_base,
            mode if mode_was_chosen else None,
            options.allow,
            folders,
            self.chosen_effort,
        )

    def _choose(self, name: str, address: str | None) -> None:
        self.model_name = name
        self.settings = replace(self.settings.for_model(name), api_base=address)
        self.options = self.options._replace(model=name, api_base=address)

    def _choose_none(self, last: Destination) -> None:
        self.model_name = ""
        self.options = self.options._replace(model=None, api_base=None)
        past = "That session's model is unknown"
        if last.model:
            past = f"That session ran on {last.model}"
        self.why_no_model = f"{past}, and no other is used unasked. Name one with --model or /model."


def _load_settings(options: SessionOptions) -> Settings:
    flags = {
        "model": options.model,
        "api_base": options.api_base,
        "mode": options.mode,
        "allow": options.allow,
        "add_dirs": options.add_dirs,
        "max_cost": options.max_cost,
    }
    return load_settings(options.root, {name: value or None for name, value in flags.items()})


def _resolve(name: str, settings: Settings) -> Model:
    return resolve_model(name, api_base=settings.api_base, context_window=settings.context_window)


def _portable(model: str) -> str:
    """The model's name in a form that means the same in any folder."""
    if model.startswith(SCRIPT_PREFIX):
        return f"{SCRIPT_PREFIX}{Path(model.removeprefix(SCRIPT_PREFIX)).expanduser().absolute()}"
    return model
