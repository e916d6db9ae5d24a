"""Written by benchmarks/judge_fit.py: logistic weights, by signal."""

WEIGHTS: dict[str, dict[str, float]] = {
    "english": {
        "bias": 2.74,
        "entailed": 0.24,
        "contradicted": -0.03,
        "new_words": -1.49,
        "pairs_found": 1.15,
    },
    "other": {"bias": 2.32, "entailed": 0.19, "new_words": -1.22, "pairs_found": 2.18},
    "chinese": {
        "bias": -6.75,
        "entailed": 0.23,
        "contradicted": -0.26,
        "new_words": -0.23,
        "pairs_found": 5.54,
        "copied": 4.59,
    },
    "unchanged": {
        "bias": 1.12,
        "entailed": 0.63,
        "contradicted": -0.93,
        "new_name": -3.38,
        "other_number": -2.46,
        "other_name": -6.91,
        "negation": -12.03,
        "new_denial": -4.12,
        "by_english_model": 2.5,
    },
    "fragment": {"bias": -9.14, "entailed": 0.46, "words_near": 8.32, "question_near": 5.98},
    "relevant_answer": {"bias": 1.73, "reranked": 0.6, "similarity": 2.07},
    "relevant_context": {"bias": 2.31, "reranked": 0.87},
}
