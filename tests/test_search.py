import numpy as np
import pytest
import torch
from toys import batch_of, news, untrained

from prosefold.lab.engines.summary_decoding import grounding
from prosefold.lab.layers.distribution import Distribution
from prosefold.lab.search.lengths import Lengths
from prosefold.lab.search.loop import search
from prosefold.lab.search.rules import FewRepeats, MustHold, Never, NoRepeats, no_stutter
from prosefold.lab.search.strategies import Beam, Greedy, Sampling
from prosefold.metrics.copying import ngrams
from prosefold.text.vocabulary import END, UNKNOWN

every_strategy = pytest.mark.parametrize(
    "strategy",
    [Greedy, lambda: Beam(3), lambda: Sampling([0, 1], 3)],
    ids=["greedy", "beam", "sample"],
)


def stub(favourites):
    """A generator that always gives the same probabilities, by id, and none to the rest."""
    examples = news(20)
    generator = untrained("rewriter", examples)
    probs = torch.zeros(64).double()
    probs[list(favourites)] = torch.tensor(list(favourites.values())).double()

    def step(encoding, state, tokens):
        return state, Distribution(probs.repeat(*tokens.shape, 1)), torch.ones(*tokens.shape, 1)

    generator.step = step
    return generator, generator.encode(batch_of(generator, examples[:2]))


def after(rule, tokens, size=64):
    """Each path's probabilities, from ones, once `rule` has seen its `tokens`."""
    distribution = Distribution(torch.ones(1, len(tokens), size))
    rule(distribution, np.array([0]), np.array([tokens]))
    return distribution.probs[0]


@every_strategy
def test_each_input_keeps_to_its_own_lengths(strategy):
    generator, encoding = stub({END: 0.98, 6: 0.01, 7: 0.01})
    found = search(generator, encoding, strategy(), Lengths(np.array([2, 5]), 6))
    assert [len(row[0].tokens) for row in found] == [3, 6]
    assert all(row[0].complete for row in found)


@every_strategy
def test_a_text_that_never_ends_is_cut(strategy):
    generator, encoding = stub({6: 0.5, 7: 0.3, 8: 0.1, 9: 0.1})
    found = search(generator, encoding, strategy(), Lengths(1, 4))
    assert [(len(row[0].tokens), row[0].complete) for row in found] == [(4, False)] * 2


@every_strategy
def test_blocking_every_candidate_ends_the_text(strategy):
    generator, encoding = stub({0: 0.2, 1: 0.3, 2: 0.2, 6: 0.2, 7: 0.1})
    rules = [Never([UNKNOWN]), NoRepeats(3)]
    for row in search(generator, encoding, strategy(), Lengths(30, 40), rules):
        *words, last = row[0].tokens
        assert last == END
        assert set(words) <= {6, 7} and len(words) >= 3
        assert len(set(ngrams(words, 3))) == len(ngrams(words, 3))


@every_strategy
def test_a_text_cannot_end_before_it_holds_what_is_required(strategy):
    generator, encoding = stub({END: 0.9, 6: 0.07, 7: 0.03})
    rules = [MustHold(np.array([[7, 6], [0, 0]])), no_stutter]
    first, second = search(generator, encoding, strategy(), Lengths(0, 9), rules)
    assert sorted(first[0].tokens) == [END, 6, 7] and second[0].tokens == [END]


def test_punctuation_alone_cannot_outlast_a_limit_in_words():
    generator, _ = stub({})
    generator, encoding = stub({generator.codec.vocabulary.ids["."]: 1})
    assert len(search(generator, encoding, Greedy(), Lengths.of_words(3))[0][0].tokens) < 20


def test_grounding_bans_a_full_stop_inside_a_copied_phrase(rewriter):
    generator = rewriter.engine.generator
    batch = batch_of(
        generator,
        [news(1)[0]._replace(source="An energy fund paid, with a red car after a red sun.")],
    )
    _, rule = grounding(generator.codec, batch.source.numpy())
    pairs = {" ".join(generator.codec.words(batch.items[0], pair)) for pair in rule.pairs[0]}
    assert {"an energy", "energy fund", "a red"} <= pairs
    assert pairs.isdisjoint({"fund paid", "red car", "red sun"})
    ids = generator.codec.vocabulary.ids
    tokens = [[2, ids["an"], ids["energy"]], [2, ids["red"], ids["sun"]]]
    assert after(rule, tokens, generator.size)[:, ids["."]].tolist() == [0, 1]


def test_grounding_bans_only_names_and_numbers_that_the_source_lacks():
    texts = "We saw Oslo in 1990 twice.", "We saw Lima in 2001 once."
    examples = [news(1)[0]._replace(source=text, target=text) for text in texts * 2]
    generator = untrained("rewriter", examples)
    encoding = generator.encode(batch_of(generator, examples[:1]))
    allowed = after(grounding(generator.codec, encoding.source.numpy())[0], [[2]], generator.size)[
        0
    ]
    keys = generator.codec.vocabulary.keys
    assert {keys[i] for i in range(END, len(keys)) if not allowed[i]} == {"lima", "2001"}


def test_a_noisy_beam_follows_its_seed():
    generator, encoding = stub({END: 0.1, 6: 0.31, 7: 0.3, 8: 0.29})
    texts = [
        [row[0].tokens for row in search(generator, encoding, Beam(2, noise, seeds), Lengths(6, 9))]
        for noise, seeds in ((0, [0, 1]), (0.2, [0, 1]), (0.2, [1, 0]))
    ]
    assert texts[0][0] == texts[0][1] and texts[1][0] != texts[1][1] and texts[1] == texts[2][::-1]


def test_blocking_never_keeps_a_word_from_being_finished():
    rule = NoRepeats(3, but=np.arange(64) == 7)
    assert after(rule, [[5, 6, 7, 5, 6], [5, 6, 8, 5, 6]])[:, 7:9].tolist() == [[1, 1], [1, 0]]


def test_the_repeat_penalty_falls_once_on_each_token_that_would_repeat_a_pair():
    probs = after(FewRepeats(2), [[5, 6, 5, 6, 7, 5]])
    assert probs[0, 5:8].log().tolist() == pytest.approx([0, -2, 0])
