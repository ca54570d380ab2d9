"""Running a model's Python."""
