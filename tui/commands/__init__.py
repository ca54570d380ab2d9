"""What `/commands`, the palette and the panes' requests do. Start at `dispatch`.

These modules ask the user, call the session controller and report. They are loaded after the first paint.
"""
