"""The terminal and the process around the screen: input, the clipboard, the editor."""
