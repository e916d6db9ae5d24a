"""Written by benchmarks/judge_fit.py: logistic weights, by signal."""

WEIGHTS: dict[str, dict[str, float]] = {
    "other": {"bias": 1.0, "entailed": 0.25, "new_words": -1.2},
    "english": {
        "bias": 2.0,
        "entailed": 0.22,
        "pairs_found": 1.11,
        "new_words": -0.78,
        "copied": 0.34,
        "new_number": -1.84,
    },
    "chinese": {
        "bias": -6.6,
        "entailed": 0.23,
        "contradicted": -0.21,
        "pairs_found": 5.5,
        "new_words": -0.19,
        "copied": 4.52,
    },
    "unchanged": {
        "bias": 7.94,
        "entailed": 0.47,
        "contradicted": -0.75,
        "copied": -4.9,
        "new_number": -3.64,
        "new_name": -1.9,
        "other_number": -5.43,
        "other_name": -7.21,
        "negation": -13.47,
        "swapped": -1.78,
        "one_change": -3.63,
        "new_denial": -6.14,
    },
    "fragment": {
        "bias": -9.19,
        "entailed": 0.46,
        "words_near": 8.59,
        "question_near": 6.01,
        "new_number": -1.32,
    },
    "relevant_answer": {"bias": 1.73, "reranked": 0.6, "similarity": 2.07},
    "relevant_context": {"bias": 2.31, "reranked": 0.87},
}
