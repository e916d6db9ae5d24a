"""The server judge: Ragas owns prompts and formulas; transport, schemas and checks are ours."""
