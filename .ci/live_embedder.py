"""Write all-MiniLM-L6-v2 as a GGUF file, for `make test-live` and the benchmark of knowledge.

Its makers publish no GGUF, and llama.cpp's own converter needs PyTorch.
"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def write_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokens = (source / "vocab.txt").read_text(encoding="utf-8").rstrip("\n").split("\n")
    special = {token for token in tokens if token.startswith("[") and token.endswith("]")}
    kinds = {True: gguf.TokenType.CONTROL, False: gguf.TokenType.NORMAL}
    writer.add_tokenizer_model("bert")
    # WordPiece marks the pieces that continue a word, and llama.cpp those that start one.
    writer.add_token_list([t if t in special else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens])
    writer.add_token_types([kinds[token in special] for token in tokens])
    writer.add_token_type_count(2)


def write_weights(writer: gguf.GGUFWriter, source: Path) -> None:
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for key, weights in load_file(source / "model.safetensors").items():
        if key.startswith("pooler.") or key.endswith("position_ids"):
            continue
        small = weights.ndim == 2 and key.startswith("encoder.")
        kind = gguf.GGMLQuantizationType.Q8_0 if small else gguf.GGMLQuantizationType.F32
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(name, gguf.quants.quantize(weights, kind), raw_dtype=kind)


def main(target: Path) -> None:
    source = Path(snapshot_download(MODEL, allow_patterns=["config.json", "vocab.txt", "model.safetensors"]))
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "bert")
    writer.add_name(MODEL)
    write_vocabulary(writer, source)
    write_weights(writer, source)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
