"""Written by benchmarks/judge_fit.py: logistic weights, by signal."""

WEIGHTS: dict[str, dict[str, float]] = {
    "english": {
        "bias": 2.23,
        "entailed": 0.25,
        "contradicted": -0.08,
        "new_words": -1.45,
        "pairs_found": 1.18,
    },
    "other": {"bias": 2.29, "entailed": 0.23, "new_words": -1.31, "pairs_found": 2.18},
    "chinese": {
        "bias": -6.74,
        "entailed": 0.23,
        "contradicted": -0.25,
        "new_words": -0.23,
        "pairs_found": 5.54,
        "copied": 4.6,
    },
    "unchanged": {
        "bias": 0.42,
        "entailed": 0.65,
        "contradicted": -1.11,
        "new_name": -3.42,
        "other_number": -1.57,
        "other_name": -6.45,
        "negation": -12.09,
        "new_denial": -3.93,
        "by_english_model": 2.0,
    },
    "fragment": {"bias": -9.14, "entailed": 0.46, "words_near": 8.32, "question_near": 5.98},
    "relevant_answer": {"bias": 1.73, "reranked": 0.6, "similarity": 2.07},
    "relevant_context": {"bias": 2.31, "reranked": 0.87},
}
