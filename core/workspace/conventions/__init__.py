"""What a project and its user have written down for coding agents: instructions, skills and commands."""

from greenroom.core.workspace.conventions.commands import SlashCommand
from greenroom.core.workspace.conventions.toolset import Conventions

__all__ = ["Conventions", "SlashCommand"]
