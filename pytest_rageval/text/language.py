"""Noticing text in a language whose refusals we can't recognise."""


def unread_language(text: str) -> str | None:
    """What the text is written in, if we can't read it. None if we can, or can't tell."""
    return None
