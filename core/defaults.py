"""The limits that the engine and the settings share. Reading settings must not import the engine."""

MAX_ITERATIONS = 100
MAX_CALLS = 100_000
SCRIPT_SECONDS = 5.0
MEMORY_MIB = 256
OBSERVATION_CHARS = 16_000
