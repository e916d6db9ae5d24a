"""Written by benchmarks/judge_fit.py: logistic weights, by signal."""

WEIGHTS: dict[str, dict[str, float]] = {
    "english": {
        "bias": 2.34,
        "entailed": 0.24,
        "contradicted": -0.06,
        "new_words": -1.44,
        "pairs_found": 1.15,
    },
    "other": {"bias": 2.31, "entailed": 0.23, "new_words": -1.31, "pairs_found": 2.15},
    "chinese": {
        "bias": -6.73,
        "entailed": 0.23,
        "contradicted": -0.26,
        "new_words": -0.23,
        "pairs_found": 5.54,
        "copied": 4.59,
    },
    "unchanged": {
        "bias": 0.8,
        "entailed": 0.74,
        "contradicted": -1.05,
        "new_name": -3.63,
        "other_number": -3.29,
        "other_name": -7.5,
        "negation": -12.47,
        "new_denial": -4.95,
        "by_english_model": 2.0,
    },
    "fragment": {"bias": -9.14, "entailed": 0.46, "words_near": 8.32, "question_near": 5.98},
    "relevant_answer": {"bias": 1.73, "reranked": 0.6, "similarity": 2.07},
    "relevant_context": {"bias": 2.31, "reranked": 0.87},
}
