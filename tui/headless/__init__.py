"""The front end that has no screen."""
