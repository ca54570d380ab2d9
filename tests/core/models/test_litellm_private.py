"""What core/models/litellm_private.py relies on. A failure here means that an upgrade of litellm has moved it."""

import json
import os
import subprocess
import sys

import pytest

from greenroom.core.models import litellm_private
from greenroom.core.models.gateway.installation import OFFLINE

# litellm is slow to import, so one process tries everything, and prints the name of each thing that works.
CHECKS = """
import traceback
import litellm
from greenroom.core.models import litellm_private

def wrapped_error():
    inner = ValueError()
    outer = litellm.exceptions.MidStreamFallbackError("", "model", "openai", original_exception=inner)
    assert litellm_private.wrapped_error(outer) is inner

def keep_think_tags_in_ollama_text():
    litellm_private.keep_think_tags_in_ollama_text()

def loading_without_the_patched_class():
    import litellm.llms.ollama.chat.transformation as module
    del module.OllamaChatCompletionResponseIterator
    import greenroom.core.models.gateway.calling

for check in (wrapped_error, keep_think_tags_in_ollama_text, loading_without_the_patched_class):
    try:
        check()
        print(check.__name__)
    except Exception:
        traceback.print_exc()
"""


def test_the_table_of_models_is_where_it_was():
    path = litellm_private.model_table_path()
    if not path.exists():
        pytest.fail(f"litellm no longer has {path.name}: mend litellm_private.model_table_path")
    assert "litellm_provider" in json.loads(path.read_bytes())["gpt-4o"]


def test_the_classes_and_attributes_are_where_they_were():
    done = subprocess.run(
        [sys.executable, "-c", CHECKS], env=os.environ | OFFLINE, capture_output=True, text=True
    )
    for name in ("wrapped_error", "keep_think_tags_in_ollama_text", "loading_without_the_patched_class"):
        assert name in done.stdout.split(), f"litellm has changed: mend {name}\n{done.stderr}"
