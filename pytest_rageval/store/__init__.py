"""What is kept between runs: the baseline file and kept runs."""
