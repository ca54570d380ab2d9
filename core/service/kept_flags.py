"""What a session remembers of how it was run, so that its conversation goes to no other model unasked."""

import os
from pathlib import Path

from msgspec import Struct

from greenroom.core.errors import SessionError
from greenroom.core.events import RunStarted
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.models.providers.endpoint import address_in_environment
from greenroom.core.service.options import SessionOptions
from greenroom.core.session.session import Session, Slot
from greenroom.core.session.store import SessionStore
from greenroom.core.settings import Settings
from greenroom.core.workspace.policy import Mode


class Flags(Struct, frozen=True):
    """What a session was last run with. It keeps them until flags say otherwise."""

    model: str | None = None
    api_base: str | None = None
    mode: Mode | None = None
    allow: tuple[str, ...] = ()
    add_dirs: tuple[bytes, ...] = ()
    effort: Effort | None = None


class Destination(Struct, frozen=True):
    """Where a session's requests went, whether a flag, a setting or a key in the environment decided that."""

    model: str
    address: str | None = None
    certain: bool = True
    """False where the address was not recorded, and with no `model` where nothing can be read."""


FLAGS: Slot[Flags] = Slot("flags", Flags)
DESTINATION: Slot[Destination] = Slot("destination", Destination)


def with_kept_flags(options: SessionOptions, kept: Flags) -> SessionOptions:
    """The options, with what they leave out taken from the session. An address stays with its model."""
    api_base = options.api_base
    if not api_base and options.model in (None, kept.model):
        api_base = kept.api_base
    folders = (Path(os.fsdecode(folder)) for folder in kept.add_dirs)
    return options._replace(
        model=options.model or kept.model,
        effort=options.effort or kept.effort,
        api_base=api_base,
        mode=options.mode or kept.mode,
        allow=options.allow or kept.allow,
        add_dirs=options.add_dirs or tuple(filter(Path.is_dir, folders)),
    )


def address_of(model: str, settings: Settings) -> str | None:
    """The address that takes the place of the provider's own, if any does."""
    return settings.api_base or address_in_environment(model.partition("/")[0])


def destination_of(session: Session) -> Destination | None:
    """Where the session's requests last went, or None if it has had no model."""
    if recorded := DESTINATION.get(session):
        return recorded
    flags = FLAGS.get(session) or Flags()
    if flags.model:
        return Destination(flags.model, flags.api_base)
    if started := session.latest(RunStarted):
        return Destination(started.model, flags.api_base, certain=False)
    return None


def read_destination(store: SessionStore, id: str) -> Destination | None:
    """The same for a session that cannot be opened for writing."""
    try:
        with store.read(id) as session:
            return destination_of(session)
    except SessionError:
        return Destination("", certain=False)
