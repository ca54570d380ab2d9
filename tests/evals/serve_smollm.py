# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf>=0.17", "xllamacpp>=2026.10"]
# ///
"""Serve the file that fetch_smollm.py wrote on loopback, with tool calls, a prompt cache and no thinking.

    uv run --script tests/evals/serve_smollm.py smollm3.gguf

It prints its address once it is ready, and runs until it is stopped.
"""

import argparse
import os
import signal

import gguf
import xllamacpp

_REPLY_END = r"""{{- content.lstrip("\n") + "<|im_end|>\n" -}}"""
_REPLY_END_WITH_CALLS = r"""{{- content.lstrip("\n") -}}
{%- for call in message.tool_calls or [] -%}
    {%- if content or not loop.first -%}{{- "\n" -}}{%- endif -%}
    {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' -}}
    {{- call.function.arguments | tojson -}}
    {{- "}\n</tool_call>" -}}
{%- endfor -%}
{{- "<|im_end|>\n" -}}"""


def chat_template(path):
    """The model's own template, made to show earlier tool calls in the form that it asks for.

    As published it leaves them out, and llama.cpp, which learns their form from the template, then parses none.
    """
    template = gguf.GGUFReader(path).get_field(gguf.Keys.Tokenizer.CHAT_TEMPLATE).contents()
    assert _REPLY_END in template, "The model's chat template has changed."
    return template.replace(_REPLY_END, _REPLY_END_WITH_CALLS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--port", type=int, default=8080, help="0 takes a free one.")
    parser.add_argument("--window", type=int, default=16384, help="In tokens.")
    arguments = parser.parse_args()

    params = xllamacpp.CommonParams()
    params.model.path = arguments.gguf
    params.model_alias = {"smollm3"}
    params.port = arguments.port
    params.n_ctx = arguments.window
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = os.cpu_count()
    params.chat_template = chat_template(arguments.gguf)
    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.cache_prompt = True
    params.sampling.seed = 1
    params.sampling.temp = 0.6  # As the model's generation_config.json has it.
    server = xllamacpp.Server(params)
    print(f"{server.listening_address}/v1", flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
