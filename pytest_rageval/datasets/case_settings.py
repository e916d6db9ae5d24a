"""Give loaded cases what the config says about them: its refusals, and their users' rights."""

from collections.abc import Callable, Iterable
from functools import partial

from pytest_rageval.config.load import Config
from pytest_rageval.errors import InputError, Problem, suggest
from pytest_rageval.model import Case, Passage


def apply_config(cases: Iterable[Case], config: Config, system: str | None = None) -> None:
    """Raises InputError for a user whom `users:` lacks, since a misspelt one would go unchecked."""
    documents, problems = documents_of(config, system), []
    for case in cases:
        case.own_refusals = config.settings.refusals
        if case.as_user and config.users and not case.user_rights:
            if case.as_user in config.users:
                case.user_rights = config.rights_of(case.as_user)
            else:
                fix = suggest(case.as_user, config.users)
                message = f"{case.as_user!r} is not among the config's `users`"
                problems.append(Problem(case.place, "as_user", message, fix))
        if case.user_rights:
            case.documents = documents
    if problems:
        raise InputError(*dict.fromkeys(problems))


def documents_of(config: Config, system: str | None) -> Callable[[], list[Passage]]:
    return partial(_documents, config, system)


def _documents(config: Config, system: str | None) -> list[Passage]:
    from pytest_rageval.datasets.corpus import load_corpus

    sources, _ = config.corpus_of(system)
    return load_corpus(config, sources).documents if sources else []
