"""The layer between the front ends and the engine. Start at `controller.SessionController`.

`options` and `updates` are imported before the workbench's first paint, so they and this file stay light.
"""
