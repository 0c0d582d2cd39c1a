"""Pretrained backbones: tiny ones made here, and the bundled adapter where there is a network."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from toys import (
    ARTICLE,
    ARTICLE_PATH,
    ON_BACKBONES,
    backbone,
    batch_of,
    corpus_for,
    examples_for,
    news,
    stories,
    train_tiny,
    untrained,
    write_corpus,
)

import prosefold
from prosefold import UserError
from prosefold.corpus.example import Example
from prosefold.lab.backbones.loading import open_backbone
from prosefold.lab.backbones.topic_progress import Phrases, Progress
from prosefold.lab.engines.opening import engine_of, model_of
from prosefold.lab.engines.tracing import find_topic, tidy, traced_summary
from prosefold.recipes import load_recipe
from prosefold.runtime.folder import Config
from prosefold.text.vocabulary import START

spellings = st.lists(st.lists(st.integers(4, 6), min_size=1, max_size=3), min_size=1, max_size=2)


@given(
    st.lists(spellings, min_size=1, max_size=3), st.lists(st.integers(4, 7), min_size=1, max_size=8)
)
def test_progress_equals_a_plain_search_for_each_topic(topics, text):
    rows = [
        [token, number, n == 0, n == len(ids) - 1, 1]
        for number, forms in enumerate(topics, 1)
        for ids in forms
        for n, token in enumerate(ids)
    ]
    phrases = Phrases.of(torch.tensor([rows]))
    start = Progress(~phrases.used, phrases.used, torch.zeros(1, 1).long())
    _, each = phrases.follow(start, torch.tensor([[text]]))
    starts, first, goes_on = (way[0, 0] for way in phrases.ways_on(each))
    for step in range(len(text)):
        so_far = bytes(text[: step + 1])
        left = [forms for forms in topics if not any(bytes(ids) in so_far for ids in forms)]
        partly = {
            i[n] for f in left for i in f for n in range(1, len(i)) if so_far.endswith(bytes(i[:n]))
        }
        found = [set(phrases.ids[0, 0, way[step]].tolist()) for way in (starts, first, goes_on)]
        assert found == [
            {i[0] for f in left for i in f},
            {i[0] for f in left[:1] for i in f},
            partly,
        ]
        assert phrases.left(each)[0, 0, step] == len(left)
        once = phrases.once(starts[None, None])[0, 0, step]
        assert sorted(phrases.ids[0, 0, once].tolist()) == sorted(found[0])


def test_steering_brings_in_topics_that_the_model_would_leave_out():
    generator = untrained("writer-lm", stories(20))
    recipe, topics = load_recipe("writer-lm"), ["lantern", "stoat buried"]

    def used(steering):
        search = recipe.search.changed(steering=steering, block_ngrams=0)
        essays = model_of(engine_of(Config(recipe=recipe, search=search), generator)).write(
            topics, samples=4
        )
        return sum(topic.lower() in essay.text.lower() for essay in essays for topic in topics)

    generator.bonuses.bias.data[:3] = -3
    assert (used(0), used(3)) == (0, 8)


@torch.no_grad()
def test_a_first_word_that_topics_share_gains_once_and_not_again_once_it_is_written():
    generator = untrained("writer-lm", stories(20))
    topics = "stoat buried\nstoat slept\nstoat lantern"
    encoding = generator.encode(batch_of(generator, [Example(0, topics)]), seeds=[0])
    word = generator.codec.ids(" stoat")

    def chances(steering):
        steered = encoding.steered(steering)
        state, found = generator.start(steered, 1), []
        for token in (START, *word):
            state, distribution, _ = generator.step(steered, state, torch.tensor([[token]]))
            found.append(distribution.probs[0, 0, word[0]])
        return torch.stack(found)

    gains = (chances(1.0) / chances(0.0)).log()
    assert [gains[0], gains[-1]] == pytest.approx([1.5 + 1 / 10, 0], abs=1e-5)


@pytest.mark.parametrize("recipe", ON_BACKBONES)
def test_a_step_reads_one_token_and_merging_changes_nothing(recipe):
    examples = examples_for(recipe, 20)
    generator = untrained(recipe, examples)
    batch, stored = batch_of(generator, examples[:2]), list(generator.state_dict())
    encoding, read = generator.encode(batch), []
    state = generator.start(encoding, 1)
    layer = next(
        m for n, m in generator.named_modules() if n.endswith(("mlp", "layer.2.DenseReluDense"))
    )
    with layer.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].shape[1])):
        for tokens in batch.target[:, :3].split(1, 1):
            state = generator.step(encoding, state, tokens)[0]
    assert read == [1, 1, 1]

    def scores():
        return generator.score(
            generator.encode(batch, seeds=[0, 1]), batch.target[:, None]
        ).log_probs

    before = scores()
    generator.finish_training()
    assert_close(scores(), before, atol=1e-4, rtol=1e-4)
    assert set(generator.state_dict()) == set(stored)
    assert all(".lora_" in name for name in stored if name.startswith("network."))


@pytest.mark.parametrize("family", ["GPT2", "Bart"])
def test_other_families_train_and_reload(family, tmp_path):
    folder = shutil.copytree(backbone("essay"), tmp_path / "backbone")
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    if family == "GPT2":
        recipe, config = (
            "writer-lm",
            transformers.GPT2Config(vocab_size=size, n_embd=8, n_layer=1, n_head=2),
        )
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    else:
        sides = {
            f"{side}_{name}": n
            for side in ("encoder", "decoder")
            for name, n in {"layers": 1, "attention_heads": 2, "ffn_dim": 8}.items()
        }
        recipe, config = (
            "summarizer-lm",
            transformers.BartConfig(vocab_size=size, d_model=8, **sides),
        )
        transformers.BartForConditionalGeneration(config).save_pretrained(folder)
    examples = examples_for(recipe, 12)
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples)
    settings = {"model.backbone": os.path.relpath(folder)}
    trained = train_tiny(recipe, data, tmp_path / "run", settings, steps=6)
    assert trained.engine.config.recipe.model.backbone == str(folder)
    texts = [
        str(next(m.stream([examples[0].source])))
        for m in (trained, prosefold.load(tmp_path / "run"))
    ]
    assert texts[0] == texts[1] != ""


def test_a_lower_cased_corpus_is_learned_as_prose():
    rows = [
        row._replace(target="tom had n't seen it . the lynx was tom 's .") for row in stories(9)
    ]
    generator = untrained("writer-lm", rows)
    assert (
        generator.codec.text(generator.codec.encode(rows[0]).target)
        == "Tom hadn't seen it. The lynx was Tom's."
    )


def test_a_topic_that_spells_a_special_token_stays_text():
    codec = untrained("writer-lm", stories(9)).codec
    assert (
        codec.text(codec.encode(stories(1)[0]._replace(source="<end>")).source) == "Topics: <end>"
    )


def test_a_hub_model_runs_as_transformers_runs_it(run, tmp_path):
    folder = backbone("summary")
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer, rows = transformers.AutoTokenizer.from_pretrained(folder), news(5)
    ours = prosefold.load(f"hf:{folder}").summarize([row.source for row in rows], beam=2)
    for row, summary in zip(rows, ours, strict=True):
        ids = network.generate(
            torch.tensor([tokenizer.encode(row.source)]), num_beams=2, max_new_tokens=160
        )
        plain = tokenizer.decode(ids[0], skip_special_tokens=True)
        assert summary.text.split() == " ".join(tidy(plain, None, 0 in ids[0, 1:])).split() != []
    data, causal = write_corpus(tmp_path / "news.csv", rows), f"hf:{backbone('essay')}"
    assert "rouge1" in run("evaluate", "--data", data, "--model", causal, "--words", 5).out
    assert run("write", "lynx", "--model", causal, "--words", 5).out.strip()


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("limit", [2048, 131_072])
def test_the_window_is_the_one_that_the_backbone_declares(tmp_path, limit):
    folder = shutil.copytree(backbone("essay"), tmp_path / "backbone")
    edit_json(folder / "config.json", max_position_embeddings=limit)
    assert open_backbone(str(folder), "").window == limit


@pytest.mark.parametrize("task", ["summary", "essay"])
def test_a_folder_with_no_tokenizer_is_refused(run, tmp_path, task):
    folder = shutil.copytree(backbone(task), tmp_path / "b", ignore=shutil.ignore_patterns("tok*"))
    done = run("summarize", ARTICLE_PATH, "--model", f"hf:{folder}")
    assert (done.code, done.err.count("\n")) == (1, 1) and "tokenizer" in done.err


def test_a_slow_tokenizer_reads_as_much_as_fits(tmp_path):
    folder = shutil.copytree(
        backbone("summary"), tmp_path / "b", ignore=shutil.ignore_patterns("tok*")
    )
    transformers.ByT5Tokenizer(extra_ids=200, model_max_length=20).save_pretrained(folder)
    model = prosefold.load(f"hf:{folder}")
    assert model.engine.backbone.opening("déjà vu", 4) == "déj"
    assert "first 20 tokens" in model.summarize(ARTICLE, words=3).notes[0]


def test_a_text_whose_end_was_forced_at_the_limit_loses_its_broken_sentence(monkeypatch):
    model = prosefold.load(f"hf:{backbone('summary')}")
    ids = model.engine.backbone.tokenizer.encode("The lynx slept. The otter")
    monkeypatch.setattr(model.engine.network, "generate", lambda **_: torch.tensor([[0, *ids, 0]]))
    texts = []
    for spare in (0, 1):
        model.engine.advice["max_length"] = len(ids) + 2 + spare
        texts.append(model.summarize(ARTICLE).text)
    assert texts == ["The lynx slept.", "The lynx slept.\nThe otter"]


@pytest.mark.parametrize("recipe", ON_BACKBONES)
def test_an_adapter_opens_the_revision_that_it_was_trained_on(recipe, tmp_path, monkeypatch):
    """The hub's cache is made by hand, so nothing is downloaded."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)

    def publish(commit):
        repository = tmp_path / "models--some--model"
        shutil.copytree(backbone(load_recipe(recipe).task), repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    def opened():
        return prosefold.load(tmp_path / "run").engine.generator.codec.backbone.folder.name

    publish("a" * 40)
    data = corpus_for(recipe, tmp_path / "rows.jsonl", examples_for(recipe, 6))
    train_tiny(recipe, data, tmp_path / "run", {"model.backbone": "some/model"}, steps=1)
    publish("b" * 40)
    assert opened() == "a" * 40
    (tmp_path / "run" / "backbone.json").unlink()  # as release 0.2 saved it
    assert opened() == "b" * 40


def test_a_repositorys_own_code_never_runs(tmp_path):
    folder = shutil.copytree(backbone("essay"), tmp_path / "backbone")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.A", "AutoModelForCausalLM": "own.B"},
    }
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(UserError, match="no code of its own"):
        prosefold.load(f"hf:{folder}")
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match="no folder"):
        prosefold.load(f"hf:{tmp_path}/mistyped")


def test_offline_mode_is_named_and_so_is_the_offline_writer(run, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    done = run("write", "dog", "--model", "writer-lm")
    assert done.code == 1 and done.err.count("\n") == 1 and "--model writer," in done.err
    assert "unset HF_HUB_OFFLINE" in done.err


def test_a_gated_model_is_named_as_one(monkeypatch):
    def refuse(*_, **__):
        response = SimpleNamespace(status_code=403, headers={}, request=None)
        raise huggingface_hub.errors.GatedRepoError("no access", response=response)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(UserError, match=r"gated; accept its terms.*hf auth login"):
        prosefold.load("hf:some/model")


def test_the_offline_models_import_no_backbone_library():
    program = "import sys, prosefold as p; p.load('writer').write('a'); p.load().summarize('A.')"
    found = subprocess.check_output(
        [sys.executable, "-c", f"{program}; print(*sys.modules)"], text=True
    )
    assert "torch" in found.split() and {"transformers", "peft", "fastapi"}.isdisjoint(
        found.split()
    )


def test_finished_prose_is_cut_at_sentences_and_traced_to_its_source():
    assert tidy("one two . three four . five", None, False) == ["one two.", "three four."]
    assert tidy("One two. Three four.", 3, True) == ["One two."]
    article = "Ann sold her old boat. Bo painted his new drum."
    summary = traced_summary(article, ["Yes, Ann sold his new drum."], ())
    assert [
        (p.text, p.source and article[slice(*p.source)], p.splice) for p in summary.phrases
    ] == [
        ("Yes,", None, False),
        ("Ann sold", "Ann sold", False),
        ("his new drum.", "his new drum.", True),
    ]
    assert not any(
        p.splice for p in traced_summary(ARTICLE, [ARTICLE[:200].replace("\n", " ")], ()).phrases
    )


@pytest.mark.download
def test_the_bundled_adapter_is_small_and_uses_its_topics():
    folder = Path(prosefold.__file__).parent / "bundled" / "writer-lm"
    assert sum(file.stat().st_size for file in folder.iterdir()) < 8e6
    try:
        model = prosefold.load("writer-lm", device="cpu")
    except UserError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip("the backbone cannot be downloaded")
    topics = ["ice cream", "Aunt Ngozi", "lighthouse"]
    essay = model.write(topics)
    assert all(find_topic(topic, essay.text) for topic in topics) and topics[1] in essay.text
    assert essay.text[0].isupper() and essay.text[-1] in ".!" and " ." not in essay.text
