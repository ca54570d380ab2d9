"""The default limits, for the engine and the settings alike."""

MAX_ITERATIONS = 100
MAX_CALLS = 100_000
SCRIPT_SECONDS = 5.0
MEMORY_MIB = 256
OBSERVATION_CHARS = 16_000
