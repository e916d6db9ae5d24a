"""A plugin that skips the tests which turn out to need a library that .ci/versions leaves out.

Only that script loads it, so a library that is missing anywhere else still fails its tests.
"""

import re

import pytest

# Named one by one, so that a dependency which pyproject.toml forgot to declare is a failure.
LEFT_OUT = "ipykernel langchain_core llama_index nbclient nbformat openai pandas playwright"
LEFT_OUT += " pyarrow pytrec_eval ragas sklearn"
LEFT_OUT += " botocore langchain langchain_classic langgraph"
_MISSING = re.compile(
    rf"No module named '({'|'.join(LEFT_OUT.split())})'|needs the (\[(?:aws|local|ragas)\]) extra"
)


def _skip_if_a_library_was_missing(report, path):
    if not report.failed:
        return report
    # The traceback's quoted source is left out: it may mention the message without meeting it.
    errors = re.findall(r"^E .*", report.longreprtext, re.M)
    if missing := _MISSING.search("\n".join([*errors, report.capstdout, report.capstderr])):
        report.outcome = "skipped"
        report.longrepr = (str(path), 0, f"needs {missing[1] or missing[2]}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skip_if_a_library_was_missing((yield), collector.path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _skip_if_a_library_was_missing((yield), item.path)
