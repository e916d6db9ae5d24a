"""One true part of a citation doesn't make up for an invented one."""

import pytest

from pytest_rageval import score

QUOTE = "Annual leave is 15 days"
META = {"source": "handbook.pdf", "page": 4, "url": "https://hr.example.com/leave"}


@pytest.mark.parametrize(
    ("citation", "value"),
    [
        ({"source": "handbook.pdf", "page": 4, "quote": QUOTE}, 1),
        ({"id": "a", "url": META["url"]}, 1),
        ({"quote": QUOTE}, 1),
        ({"source": "ghost.pdf", "page": 9, "quote": QUOTE}, 0),
        ({"source": "handbook.pdf", "page": 9, "quote": QUOTE}, 0),
        ({"id": "ghost", "quote": QUOTE}, 0),
        ({"id": "a", "url": "https://other.example.net/x"}, 0),
    ],
)
def test_every_part_of_an_item_must_fit_the_passage(project, citation, value):
    contexts = [{"id": "a", "text": f"{QUOTE}.", "meta": META}]
    response = {"answer": "You get 15 days.", "contexts": contexts, "citations": [citation]}
    assert score("Leave?", response, "citation_validity")["citation_validity"].value == value
