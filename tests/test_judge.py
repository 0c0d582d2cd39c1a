"""The entailment judge of `evaluate`."""

import json

import pytest
import transformers
from toys import backbone, news, stories, write_corpus

import prosefold
from prosefold import UserError
from prosefold.corpus.example import Example
from prosefold.lab.engines.judge import _questions
from prosefold.runtime.download import DownloadError

ARTICLE = "A jury met. It rejected the claim that Smith killed his wife. Rain fell. Ann left early."


def certain_judge(folder, label):
    """A tiny model that always gives that label."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(backbone("essay"))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    labels = ["neutral", "ENTAILMENT"]
    config = transformers.BertConfig(
        **sizes, vocab_size=len(tokenizer), num_hidden_layers=1, id2label=dict(enumerate(labels))
    )
    network = transformers.BertForSequenceClassification(config)
    network.classifier.bias.data[labels.index(label)] = 9
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def test_a_claim_is_set_against_the_sentences_that_it_draws_on():
    spliced, quoted = _questions("Ann killed his wife. RAIN fell.", ARTICLE)
    premise = "It rejected the claim that Smith killed his wife. Ann left early."
    assert spliced == (premise, "Ann killed his wife.") and quoted is None


@pytest.mark.parametrize(("label", "share"), [("ENTAILMENT", 0), ("neutral", 25)])
def test_the_command_gives_the_share_of_unsupported_sentences(tmp_path, run, label, share):
    data = write_corpus(tmp_path / "rows.csv", [Example(n, ARTICLE, "A trial.") for n in (1, 2)])
    (outputs := tmp_path / "theirs.txt").write_text("Rain fell. Smith left early.\nRain fell.\n")
    options = "--outputs", outputs, "--judge", certain_judge(tmp_path / "judge", label), "--json"
    printed = run("evaluate", "--data", data, *options)
    assert printed.code == 0, printed.err
    scored = json.loads(printed.out)
    assert scored["unentailed"] == share and scored["intervals"] == {}


def test_a_judge_needs_summaries_and_a_label_for_entailment(tmp_path):
    essays = write_corpus(tmp_path / "essays.csv", stories(1), ("id", "topics", "essay"))
    with pytest.raises(UserError, match="not essays"):
        prosefold.evaluate(data=essays, outputs=["A."], judge=True)
    data = write_corpus(tmp_path / "news.csv", news(1))
    with pytest.raises(UserError, match="no label for entailment"):
        prosefold.evaluate(data=data, outputs=["A."], judge=str(backbone("essay")))


@pytest.mark.download
def test_the_usual_judge_doubts_a_swapped_subject_and_believes_a_cut(tmp_path):
    data = write_corpus(tmp_path / "rows.csv", [Example(1, ARTICLE, "A trial.")])
    try:
        shares = [
            prosefold.evaluate(data=data, outputs=[text], judge=True).unentailed
            for text in ("Ann left.", "Ann killed his wife.")
        ]
    except DownloadError:
        pytest.skip("the judge cannot be downloaded")
    assert shares == [0, 100]
