"""What `/commands`, the palette and the panes' keys do. Only `table` is loaded before the first paint."""
