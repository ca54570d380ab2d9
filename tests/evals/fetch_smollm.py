# /// script
# requires-python = ">=3.11"
# dependencies = ["gguf>=0.17", "huggingface-hub>=1", "ml-dtypes>=0.5", "numpy>=2", "safetensors>=0.6"]
# ///
"""Download HuggingFaceTB/SmolLM3-3B, and write it in llama.cpp's format at Q4_0.

    uv run --script tests/evals/fetch_smollm.py smollm3.gguf

llama.cpp's packages come without its converter, which would also need PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  It teaches numpy the bfloat16 that the weights are stored in.
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

MODEL = "HuggingFaceTB/SmolLM3-3B"


def describe(writer, config):
    writer.add_name(MODEL)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    kinds = dict.fromkeys(sorted(vocabulary, key=vocabulary.get), gguf.TokenType.NORMAL)
    for token in sorted(tokenizer["added_tokens"], key=lambda token: token["id"]):
        kinds[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    special = gguf.SpecialVocab(folder, load_merges=True)
    special.add_special_token["bos"] = False
    special.add_to_gguf(writer)


def add_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, values in tensors(folder):
        layer = name.split(".")[-2]
        if count := heads.get(layer):
            # transformers rotates the two halves of a head against each other, and llama.cpp adjacent pairs.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        if values.ndim == 1:
            kind = gguf.GGMLQuantizationType.F32
        elif layer == "embed_tokens":
            kind = gguf.GGMLQuantizationType.Q8_0  # It is also the output layer, where errors cost the most.
        else:
            kind = gguf.GGMLQuantizationType.Q4_0
        stored_name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(stored_name, gguf.quantize(values, kind), raw_dtype=kind)


def tensors(folder):
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "numpy") as shard:
            for name in shard.offset_keys():
                yield name, shard.get_tensor(name).astype(np.float32)


def main(target):
    folder = Path(snapshot_download(MODEL, allow_patterns=["*.safetensors", "*.json", "*.jinja"]))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "smollm3")
    describe(writer, config)
    add_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
