"""Written by benchmarks/judge_fit.py: logistic weights, by signal."""

WEIGHTS: dict[str, dict[str, float]] = {
    "english": {"bias": -2.5, "entailed": 0.4, "words_found": 5.0},
    "chinese": {"bias": -3.5, "entailed": 0.4, "words_found": 5.0},
    "unchanged": {"bias": 2, "entailed": 0.5, "other_number": -5, "negation": -5},
    "fragment": {"bias": -4.0, "entailed": 0.3, "words_near": 6.0, "new_number": -4.0},
}
