import csv
import io

from support.reported import FAITHFULNESS, RECALL, accept, case, invented, missed, trace


def exported(project, *args):
    project.gate("--rag-csv=report.csv", *args)
    data = (project.path / "report.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")  # what makes Excel read UTF-8
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_a_row_has_the_scores_beside_the_baselines(project, judges):
    accept(project, RECALL, FAITHFULNESS, **judges)
    project.cases([case(0), case(1), case(2, expected_quotes=["canteen"]), case(3)])
    project.traces([missed(0), invented(1), trace(2), {"id": "c3", "error": "timed out"}])
    lost, lied, edited, crashed = exported(project)

    assert (lost["recall@2"], lost["recall@2 baseline"]) == ("0.0", "1.0")
    assert (lost["diagnosis"], lost["retrieved"]) == ("retrieval_miss", "lunch")
    assert lied["unsupported_claims"] == "faithfulness: It has a free canteen."
    assert lied["baseline_answer"] == "Office 1 opens at nine."
    assert (edited["recall@2"], edited["recall@2 baseline"]) == ("1.0", "")
    assert "timed out" in crashed["errors"]


def test_users_text_stays_text(project):
    texts = ['年假有几天？,"a"\r\nb', "=1+1", "+1", "-2", "@SUM(A1)", "＝1", "😀" * 20_000]
    project.cases(case(n, query=f"q{n}") for n in range(len(texts)))
    project.traces(trace(n, answer=text) for n, text in enumerate(texts))
    project.config({"metric": "answer_match"})
    chinese, *formulas, huge = [row["answer"] for row in exported(project)]

    assert chinese == texts[0]
    assert formulas == [f"'{text}" for text in texts[1:-1]]
    assert huge.endswith("😀 [cut]")
    assert len(huge.encode("utf-16-le")) // 2 <= 32_767


def test_several_configs_are_told_apart(project):
    accept(project, count=1)
    config = (project.path / "thresholds.yaml").read_text()
    project.write("other.yaml", config.replace("recall@2", "hit@1"))
    first, second = exported(project, "--rag-config=thresholds.yaml", "--rag-config=other.yaml")
    assert (first["config"], first["recall@2"], first["hit@1"]) == ("thresholds.yaml", "1.0", "")
    assert (second["config"], second["recall@2"], second["hit@1"]) == ("other.yaml", "", "0.0")
