"""DeBERTa-v3 on a CPU: the library's float32 arithmetic, less the work that it repeats.

The library projects all 512 relative positions again in each layer of each call, and computes
every token in the last layer although the classifier reads only the first. Here the projections
are kept, and matrix products go to oneDNN, which is twice as fast as torch's default on AMD.
"""

import math
import platform
from typing import Any

import torch
from torch.nn import functional

_EXPECTED = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "hidden_act": "gelu",
}


def can_run(model: Any) -> bool:
    config = model.config
    return (
        model.device.type == "cpu"
        and all(getattr(config, key, None) == value for key, value in _EXPECTED.items())
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and getattr(config, "position_buckets", 0) > 0
        and not getattr(config, "conv_kernel_size", 0)
    )


class Deberta:
    """Classifies one unpadded sequence at a time, so no input can change another's result."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._encoder = model.deberta.encoder
        self._heads = model.config.num_attention_heads
        self._span = model.config.position_buckets
        self._onednn = _has_onednn()
        with torch.inference_mode():
            positions = self._encoder.get_rel_embedding()[: 2 * self._span]
            self._positions = [
                (
                    self._by_head(layer.attention.self.query_proj, positions),
                    self._by_head(layer.attention.self.key_proj, positions),
                )
                for layer in self._encoder.layer
            ]

    def logits(self, inputs: Any) -> Any:
        hidden = self._model.deberta.embeddings(inputs["input_ids"], inputs.get("token_type_ids"))
        buckets = self._encoder.get_rel_pos(hidden)[0]
        buckets = (buckets + self._span).clamp(0, 2 * self._span - 1)
        # A short input reaches only the middle of the table of positions.
        reached = slice(int(buckets.min()), int(buckets.max()) + 1)
        buckets = (buckets - reached.start).expand(self._heads, -1, -1)
        hidden = hidden[0]
        for layer, (queries, keys) in zip(self._encoder.layer, self._positions, strict=True):
            wanted = hidden[:1] if layer is self._encoder.layer[-1] else hidden
            mixed = self._attend(
                layer.attention.self, wanted, hidden, queries[:, reached], keys[:, reached], buckets
            )
            output = layer.attention.output
            hidden = output.LayerNorm(self._linear(output.dense, mixed).add_(wanted))
            inner = functional.gelu(self._linear(layer.intermediate.dense, hidden))
            hidden = layer.output.LayerNorm(self._linear(layer.output.dense, inner).add_(hidden))
        return self._model.classifier(self._model.pooler(hidden[None]))

    def _attend(
        self, attention: Any, wanted: Any, hidden: Any, queries: Any, keys: Any, buckets: Any
    ) -> Any:
        query = self._by_head(attention.query_proj, wanted)
        key = self._by_head(attention.key_proj, hidden)
        buckets = buckets[:, : len(wanted)]
        scores = query @ key.mT
        scores += (query @ keys.mT).gather(2, buckets)
        scores += (key @ queries.mT).gather(2, buckets.mT).mT
        weights = scores.div_(math.sqrt(3 * query.shape[-1])).softmax(-1)
        return (weights @ self._by_head(attention.value_proj, hidden)).transpose(0, 1).flatten(1)

    def _by_head(self, linear: Any, rows: Any) -> Any:
        return self._linear(linear, rows).view(len(rows), self._heads, -1).transpose(0, 1)

    def _linear(self, linear: Any, rows: Any) -> Any:
        if self._onednn:
            return _onednn_linear(rows, linear.weight, linear.bias)
        return linear(rows)


def _onednn_linear(rows: Any, weight: Any, bias: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def _has_onednn() -> bool:
    """The operator is private to torch, so it is tried before it is trusted."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    try:
        result = _onednn_linear(torch.ones(2, 3), torch.ones(4, 3), torch.ones(4))
    except (AttributeError, RuntimeError, TypeError):
        return False
    return bool(result.equal(torch.full((2, 4), 4.0)))
