"""Asking an entailment model about one premise and one hypothesis."""

from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from pytest_rageval.errors import JudgeError, usage_error
from pytest_rageval.judges.models import load_cross_encoder

_MAX_TOKENS = 512
_MIN_PREMISE_TOKENS = 32
_READINGS_KEPT = 4096


class Reading(NamedTuple):
    """Probabilities. What they leave over is "neither"."""

    entailed: float
    contradicted: float


class Entailment:
    """The model is loaded by the first question that needs it."""

    def __init__(self, name: str, device: str | None) -> None:
        self._name = name
        self._device = device
        # Metrics share pairs: context_recall and context_precision check the same claims.
        self.read = lru_cache(_READINGS_KEPT)(self._read)

    def _read(self, premise: str, hypothesis: str) -> Reading:
        import torch

        tokenizer = self._encoder.tokenizer
        inputs = tokenizer(premise, hypothesis, return_tensors="pt", verbose=False)
        if inputs["input_ids"].shape[1] > min(tokenizer.model_max_length, _MAX_TOKENS):
            if len(tokenizer(premise, verbose=False)["input_ids"]) <= _MIN_PREMISE_TOKENS:
                raise JudgeError(f"a claim is too long for {self._name} to read")
            # Two overlapping parts, rather than a cut.
            part = len(premise) * 3 // 5
            return max(
                self.read(premise[:part], hypothesis), self.read(premise[-part:], hypothesis)
            )
        entailed, contradicted = self._labels
        with torch.inference_mode():
            chances = self._classify(inputs)[0].softmax(-1).tolist()
        return Reading(chances[entailed], 0.0 if contradicted is None else chances[contradicted])

    @cached_property
    def _encoder(self) -> Any:
        return load_cross_encoder(self._name, self._device)

    @cached_property
    def _classify(self) -> Any:
        from pytest_rageval.judges.local import deberta

        model = self._encoder.model.eval()
        if deberta.can_run(model):
            return deberta.Deberta(model).logits
        return lambda inputs: model(**inputs.to(model.device)).logits

    @cached_property
    def _labels(self) -> tuple[int, int | None]:
        """Where entailment and contradiction stand among the outputs: models differ."""
        names = {name.lower(): index for index, name in self._encoder.model.config.id2label.items()}
        if "entailment" not in names:
            raise usage_error(
                f"{self._name} is not an entailment model: its labels are {', '.join(names)}",
                "Name a model with the label `entailment`, or leave `model` out.",
            )
        return names["entailment"], names.get("contradiction")
