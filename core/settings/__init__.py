"""Settings: reading, checking and merging them, and trusting a project's file."""

from greenroom.core.settings.load import load_settings, save_default_model
from greenroom.core.settings.schema import McpServer, Settings
from greenroom.core.settings.sources import project_file, save_settings, user_file
from greenroom.core.settings.trusting import trust

__all__ = [
    "McpServer",
    "Settings",
    "load_settings",
    "project_file",
    "save_default_model",
    "save_settings",
    "trust",
    "user_file",
]
