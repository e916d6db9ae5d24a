import pytest

from pytest_rageval.text.language import unread_language

UNREAD = {
    "Не знаю, что такое Microsoft SharePoint Online.": "the Cyrillic script",
    "لا أعرف": "the Arabic script",
    "ไม่ทราบ": "the Thai script",
    "Não sei.": "Portuguese",
    "Non lo so.": "Italian",
    "Dat weet ik niet.": "Dutch",
    "Bilmiyorum.": "Turkish",
    "Atsiprašau, šios informacijos nėra.": "an unknown language",
}
READ = [
    "",
    "15",
    "Ja.",
    "Dan Stevens",
    "Leonardo da Vinci",
    "28.5°E",
    "α = β + γ",
    "It is Санкт-Петербург.",
    "Son 15 días al año.",
    "Il y a 25 jours.",
    "Nein, das geht nicht.",
    "iPad的屏幕不如 e-ink屏幕。",
    "コーヒーです",
    "15일입니다",
]


@pytest.mark.parametrize(("text", "language"), UNREAD.items())
def test_a_language_that_we_cannot_read_is_named(text, language):
    assert unread_language(text) == language


@pytest.mark.parametrize("text", READ)
def test_names_symbols_and_the_languages_that_we_read_are_not(text):
    assert unread_language(text) is None


@pytest.mark.parametrize("text", UNREAD)
def test_a_wording_teaches_its_own_language_and_no_other(text):
    others = [other for other in UNREAD if other != text and "unknown" not in UNREAD[other]]
    assert unread_language(text, [text]) is None
    assert unread_language(text, ["That is for the desk", "转人工"]) == UNREAD[text]
    assert unread_language(text, others) == UNREAD[text]
