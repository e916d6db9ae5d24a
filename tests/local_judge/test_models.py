"""Loading, identity and the fast path, on a tiny model with random weights."""

import json
import shutil

import pytest

pytestmark = pytest.mark.models

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] leave is paid free parking"
LABELS = ["contradiction", "neutral", "entailment"]
# Any attempt to reach a host fails the run, and the libraries that were imported are listed.
WATCHFUL_CONFTEST = """
import os, sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(99)

sys.addaudithook(refuse)

def pytest_terminal_summary(terminalreporter):
    heavy = {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
    terminalreporter.write_line(f"heavy: {sorted(heavy)}")
"""


def write_model(folder, favoured, labels=LABELS):
    """A classifier that always gives the favoured label."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    vocabulary = {word: index for index, word in enumerate(WORDS.split())}
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    config = BertConfig(vocab_size=len(vocabulary), id2label=dict(enumerate(labels)), **sizes)
    model = BertForSequenceClassification(config)
    model.classifier.bias.data = torch.tensor([20.0 * (label == favoured) for label in labels])
    model.save_pretrained(folder)
    BertTokenizer(vocab=vocabulary, model_max_length=64).save_pretrained(folder)
    return folder


def set_up(project, **judge):
    contexts = [{"text": "Leave is paid in full, " * 20}]
    project.cases([{"id": "a", "query": "Is leave paid?"}])
    project.traces([{"id": "a", "answer": "Leave is paid.", "contexts": contexts}])
    project.config({"metric": "faithfulness"}, judge="j", judges={"j": {"kind": "local", **judge}})


def test_the_label_order_is_read_from_the_model(project):
    write_model(project.path / "yes", "entailment")
    write_model(project.path / "no", "contradiction", LABELS[::-1])
    set_up(project, model="yes")
    assert project.gate().gate("faithfulness")["value"] > 0.9
    set_up(project, model="no")
    assert project.gate().gate("faithfulness")["value"] < 0.5


def test_a_changed_folder_meets_no_old_verdict_and_a_copy_does(project):
    folder = write_model(project.path / "nli", "entailment")
    set_up(project, model="./nli")
    assert project.gate().report["judge"]["requests"] == 1
    shutil.copytree(folder, project.path / "elsewhere" / "nli")
    set_up(project, model="elsewhere/nli")
    assert project.gate().report["judge"]["requests"] == 0
    write_model(project.path / "elsewhere" / "nli", "contradiction")
    changed = project.gate()
    assert changed.report["judge"]["requests"] == 1
    assert changed.gate("faithfulness")["value"] < 0.5


def test_a_hub_model_on_disk_needs_no_connection_and_its_verdicts_need_no_model(
    project, monkeypatch
):
    hub = project.path / "hub"
    write_model(hub / "models--acme--nli" / "snapshots" / "abc123", "entailment")
    project.write("hub/models--acme--nli/refs/main", "abc123")
    project.write("conftest.py", WATCHFUL_CONFTEST)
    monkeypatch.setenv("HF_HUB_CACHE", str(hub))
    set_up(project, model="acme/nli")
    cold = project.gate(fresh=True)
    assert (cold.status, cold.report["judge"]["requests"]) == (0, 1), cold.output
    assert "heavy: ['huggingface_hub', 'torch', 'transformers']" in cold.output

    shutil.rmtree(hub)
    cached = project.gate(fresh=True)
    assert (cached.status, cached.report["judge"]["requests"]) == (0, 0), cached.output
    assert "heavy: []" in cached.output


@pytest.mark.parametrize(
    ("judge", "message"),
    [
        ({"model": "./missing"}, "does not exist"),
        ({"model": "empty"}, "could not be loaded"),
        ({"model": "sentiment"}, "is not an entailment model"),
        ({"model": "sentiment", "device": "gpu"}, "The device 'gpu' can't be used"),
    ],
)
def test_a_bad_model_or_device_is_explained(project, judge, message):
    project.write("empty/config.json", json.dumps({}))
    write_model(project.path / "sentiment", "good", ["good", "bad"])
    set_up(project, **judge)
    outcome = project.gate()
    assert outcome.status == 4
    assert message in outcome.output
    assert "Traceback" not in outcome.output


@pytest.mark.parametrize("onednn", [True, False])
@pytest.mark.parametrize("length", [5, 300])
def test_the_fast_path_gives_the_librarys_logits(monkeypatch, onednn, length):
    import torch
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    from pytest_rageval.judges.local import deberta, linear

    if not onednn:
        monkeypatch.setattr(linear, "_has_onednn", lambda: False)
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=50,
        hidden_size=32,
        pooler_hidden_size=32,
        intermediate_size=64,
        num_attention_heads=4,
        num_hidden_layers=3,
        initializer_range=0.3,
        relative_attention=True,
        position_buckets=256,
        position_biased_input=False,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
    )
    model = DebertaV2ForSequenceClassification(config).eval()
    inputs = {"input_ids": torch.randint(1, 50, (1, length))}
    assert deberta.can_run(model)
    with torch.inference_mode():
        fast, plain = deberta.Deberta(model).logits(inputs), model(**inputs).logits
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=0)


def test_a_large_model_in_8_bits_stays_close_to_float32(monkeypatch):
    import torch

    from pytest_rageval.judges.local import linear

    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 64).requires_grad_(False)
    # One token far larger than the others must not cost them their precision.
    rows = torch.randn(5, 256) * torch.tensor([1, 1, 1000, 1, 1])[:, None]
    error = (linear.rounded(layer)(rows) - layer(rows)).norm(dim=1) / layer(rows).norm(dim=1)
    assert error.max() < 0.02
    monkeypatch.setattr(linear, "has_int8", lambda: False)
    torch.testing.assert_close(linear.rounded(layer)(rows), layer(rows), atol=1e-2, rtol=1e-4)


def test_english_goes_to_the_english_model_and_chinese_does_not(project):
    write_model(project.path / "yes", "entailment")
    write_model(project.path / "no", "contradiction")
    set_up(project, model="no", english_model="yes")
    english = {"answer": "The leave is paid.", "contexts": [{"text": "The leave is paid in full."}]}
    chinese = {"answer": "年假是带薪的。", "contexts": [{"text": "年假是带薪的，每年都有。"}]}
    project.cases([{"id": "en", "query": "Is leave paid?"}, {"id": "zh", "query": "带薪吗？"}])
    project.traces([{"id": "en", **english}, {"id": "zh", **chinese}])
    outcome = project.gate()
    assert [outcome.case(name)["scores"]["faithfulness"] for name in ("en", "zh")] == [1, 0]
