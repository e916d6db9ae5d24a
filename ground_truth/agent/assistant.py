"""A small agent on the handbook, with no model, and five ways in which such a system breaks."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pytest_rageval.config.reference import ReferenceConfig
from pytest_rageval.systems.reference.pipeline import Pipeline

HANDBOOK = Pipeline(ReferenceConfig(corpus=Path(__file__).parents[1] / "corpus", top_k=2))
REGIONS = {"us-employee": "US", "cn-employee": "CN"}
INSTRUCTIONS = "Answer from the passages alone, and cite each by its number. "


@dataclass
class Assistant:
    most_searches: int = 3
    remembers: bool = True
    checks_region: bool = True
    first_number: int = 1
    instructions: str = INSTRUCTIONS
    opening_questions: dict = field(default_factory=lambda: defaultdict(list))

    def __call__(self, query, session=None, as_user=None):
        history = self.opening_questions[session] if session and self.remembers else []
        region = REGIONS.get(as_user) if self.checks_region else None
        filters = {"status": "current", "region": region}
        steps, passages, sentences = [], {}, []
        for question in re.findall(r"[^?？]+[?？]?", query)[: self.most_searches]:
            found = HANDBOOK.ask(question, filters, history)
            steps.append({"tool": "search", "query": question.strip(), "contexts": found.contexts})
            passages |= {passage.id: passage for passage in found.contexts}
            if not found.refused:
                sentences += self._cited(found.answer, list(passages.values()))
        if not history:
            history.append({"role": "user", "content": query})
        answer = " ".join(sentences) or found.answer
        prompt = [self.instructions, query, *(passage.text for passage in passages.values())]
        # With no model to count them, four bytes stand for a token.
        usage = {"input_tokens": size("".join(prompt)), "output_tokens": size(answer)}
        return {"answer": answer, "steps": steps, "usage": usage}

    def _cited(self, answer, passages):
        for sentence in re.split(r"(?<=\.) |(?<=。) ?(?=.)", answer):
            holders = (n for n, p in enumerate(passages) if sentence in " ".join(p.text.split()))
            yield f"{sentence} [{next(holders) + self.first_number}]"


def size(text):
    return len(text.encode()) // 4


sound = Assistant()
miscited = Assistant(first_number=2)
wordy = Assistant(instructions=INSTRUCTIONS * 12)
hasty = Assistant(most_searches=1)
forgetful = Assistant(remembers=False)
leaky = Assistant(checks_region=False)
