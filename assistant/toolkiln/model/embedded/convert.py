"""Turn a Llama- or Granite-family safetensors checkpoint into a quantised GGUF file."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from toolkiln.model.embedded.config import read_config, unsupported

Weights = NDArray[np.float32]
Quantisation = gguf.GGMLQuantizationType

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "granite": gguf.MODEL_ARCH.GRANITE,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
}
# llama.cpp picks its text splitter by name; these are the byte-level ones of SmolLM and Granite.
_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "refact", ("Split", "ByteLevel"): "smaug-bpe"}


def convert(checkpoint: Path, target: Path, report: Callable[[int, int], None]) -> None:
    """Write `target`, calling `report(done, total)` after each tensor."""
    config = read_config((checkpoint / "config.json").read_bytes())
    architecture = _ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_tokenizer(writer, checkpoint, config)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = list(_tensors(checkpoint))
    for done, (name, tensor) in enumerate(tensors, 1):
        weights = _as_float32(tensor)
        if name.endswith("q_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_attention_heads"])
        elif name.endswith("k_proj.weight"):
            weights = _interleave_rotary_halves(weights, config["num_key_value_heads"])
        gguf_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if gguf_name is None:
            raise unsupported(f"the tensor {name}")
        kind = _storage_type(gguf_name, weights)
        writer.add_tensor(gguf_name, gguf.quants.quantize(weights, kind), raw_dtype=kind)
        report(done, len(tensors))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if steps not in _PRE_TOKENIZERS:
        raise unsupported("this tokenizer")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[steps])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def _tensors(checkpoint: Path) -> Iterator[tuple[str, gguf.utility.LocalTensor]]:
    for path in sorted(checkpoint.glob("*.safetensors")):
        with SafetensorsLocal(path) as tensors:
            yield from tensors.items()


def _as_float32(tensor: gguf.utility.LocalTensor) -> Weights:
    if tensor.dtype not in ("BF16", "F16", "F32"):
        raise unsupported(f"{tensor.dtype} weights")
    raw = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    return gguf.quants.dequantize(raw, gguf.GGMLQuantizationType[tensor.dtype])


def _interleave_rotary_halves(weights: Weights, heads: int) -> Weights:
    """Transformers stores each head's rotary pairs as two halves; llama.cpp wants them side by side."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _storage_type(name: str, weights: Weights) -> Quantisation:
    if weights.ndim == 1:
        return Quantisation.F32
    # The embeddings double as the output layer, where four bits cost the most accuracy.
    return Quantisation.Q8_0 if name in ("token_embd.weight", "output.weight") else Quantisation.Q4_0
