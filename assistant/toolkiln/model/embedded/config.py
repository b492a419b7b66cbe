"""A checkpoint's `config.json`, which tells before any download whether it can be converted."""

import json
from typing import Any

from toolkiln.domain.errors import ModelError

_SHAPE = (
    "num_hidden_layers",
    "max_position_embeddings",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "rms_norm_eps",
    "rope_theta",
    "vocab_size",
)
_SCALES = ("attention_multiplier", "embedding_multiplier", "residual_multiplier", "logits_scaling")
_NEEDED = {"llama": _SHAPE, "smollm3": _SHAPE, "granite": _SHAPE + _SCALES}


def read_config(content: bytes) -> dict[str, Any]:
    try:
        config = dict(json.loads(content))
        # Transformers 5 moved `rope_theta` and `rope_scaling` into `rope_parameters`.
        rope = dict(config.get("rope_parameters") or {}) | dict(config.get("rope_scaling") or {})
    except (ValueError, TypeError):
        raise unsupported("a checkpoint whose config.json is not a JSON object") from None
    config["rope_theta"] = rope.get("rope_theta", config.get("rope_theta"))
    if (family := str(config.get("model_type"))) not in _NEEDED:
        raise unsupported(f"the architecture {family[:40]!r}")
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise unsupported("a model with scaled positions (RoPE)")
    if config.get("quantization_config"):
        raise unsupported("weights that are quantised already")
    if missing := [name for name in _NEEDED[family] if not isinstance(config.get(name), int | float)]:
        raise unsupported(f"a checkpoint whose config.json lacks {missing[0]}")
    return config


def unsupported(what: str) -> ModelError:
    return ModelError(
        f"toolkiln cannot convert {what}: it converts only SmolLM2, SmolLM3 and Granite 3 checkpoints. "
        "Name a GGUF file instead, as TOOLKILN_MODEL=local:REPO/FILE.gguf."
    )
