"""TEGKE's equations against plain loops."""

from itertools import pairwise

import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.testing import assert_close
from toys import batch_of, corpus_for, log_of, same_in_value_and_gradient, stories, untrained

import prosefold
from prosefold.lab.layers.critic import Critic
from prosefold.lab.layers.graph_encoder import GraphEncoder
from prosefold.lab.layers.latents import Latents
from prosefold.lab.layers.layers import BiGRU
from prosefold.lab.objectives.wasserstein import critic_loss
from prosefold.lab.training.cycles import Players, cycle_for
from prosefold.recipes import load_recipe
from prosefold.recipes.schema import CriticSettings
from prosefold.text.vocabulary import PAD, START


def test_equation_2_is_torchs_bidirectional_gru():
    torch.manual_seed(0)
    ours, plain = BiGRU(3, 4).double(), torch.nn.GRU(3, 4, bidirectional=True).double()
    ours.state_bias.data.normal_()
    for index, side in enumerate(["", "_reverse"]):
        for name, value in {
            "weight_ih": ours.from_input.weight.chunk(2)[index],
            "bias_ih": ours.from_input.bias.chunk(2)[index],
            "weight_hh": ours.state_weight[index].T,
            "bias_hh": ours.state_bias[index, 0],
        }.items():
            getattr(plain, f"{name}_l0{side}").data.copy_(value)
    x = torch.randn(2, 5, 3).double()
    assert_close(ours(x, torch.tensor([5, 2]))[1, :2], plain(x[1, :2])[0])


def test_equation_17():
    torch.manual_seed(0)
    latents = Latents(3, 2, -2).double()
    topics, essay = torch.randn(2, 4, 3).double()
    plain = []
    for x, y in zip(topics, essay, strict=True):
        guess, guess_log_variance = latents.student(x).view(2, 2, 2)
        mean, free = latents.teacher(torch.cat([x, y])).view(2, 2, 2).detach()
        variance = (-2 + (1 + free.exp()).log()).exp()
        students = [Normal(guess[z], guess_log_variance[z].exp().sqrt()) for z in (0, 1)]
        teachers = [Normal(mean[z], variance[z].sqrt()) for z in (0, 1)]
        plain.append(sum(map(kl_divergence, students, teachers, strict=False)).sum())
    same_in_value_and_gradient(latents(topics, essay, None)[1], torch.stack(plain), latents)


def test_the_teachers_variance_is_bounded():
    latents = Latents(1, 500, -2)
    latents.teacher.weight.data.zero_()
    latents.teacher.bias.data = torch.tensor([0.0, -50]).repeat_interleave(1000)
    drawn, _ = latents(torch.zeros(1, 1), torch.zeros(1, 1), [0])
    assert drawn.var().log().item() == pytest.approx(-2, abs=0.15)


@pytest.mark.parametrize("recipe", ["tegke", "writer"])
def test_the_transfer_loss_moves_only_the_student_and_likelihood_never_does(recipe):
    examples = stories(20)
    generator = untrained(recipe, examples)
    batch = batch_of(generator, examples[:4])
    scores = generator.score(generator.encode(batch, teacher=True), batch.target[:, None])

    def moved_by(loss):
        names, weights = zip(*generator.named_parameters(), strict=True)
        slopes = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return {name for name, slope in zip(names, slopes, strict=True) if slope.any()}

    student = {"latents.student.weight", "latents.student.bias"}
    assert moved_by(scores.losses["transfer"].mean()) == student
    assert moved_by(scores.log_probs.sum()) == dict(generator.named_parameters()).keys() - student


def test_only_the_teacher_sees_the_essay():
    first = stories(20)[0]
    generator = untrained("tegke", stories(20))
    batch = batch_of(generator, [first, first._replace(target="The lynx slept.")])
    assert_close(*generator.encode(batch, seeds=[1, 1]).z2)
    assert not torch.allclose(*generator.encode(batch, teacher=True, seeds=[1, 1]).z2)


def test_equations_19_to_24():
    torch.manual_seed(0)
    encoder, words = GraphEncoder(4, 4, 2).double(), torch.randn(5, 4).double()
    edges = [(0, 0, 1), (0, 3, 2), (1, 1, 2), (2, 0, 3), (1, 2, 3)]  # node 4 has none
    nodes, relations = list(words), list(encoder.relations)
    for layer in encoder.layers:
        w_in, w_out, w_loop = layer.node.weight.chunk(3, 1)
        updated = []
        for v in range(5):
            messages = [w_in @ (nodes[u] + relations[r]) for u, r, end in edges if end == v]
            messages += [w_out @ (nodes[u] - relations[r]) for start, r, u in edges if start == v]
            updated.append((sum(messages) / max(len(messages), 1) + w_loop @ nodes[v]).relu())
        nodes, relations = updated, [layer.relation(relation) for relation in relations]
    plain = []
    for last, first in zip(nodes, words, strict=True):
        gate = (encoder.gate.weight @ torch.cat([last, first])).sigmoid()
        plain.append(gate * last + (1 - gate) * first)
    links = torch.tensor([[(u, r + 1, v) for u, r, v in edges] + [(0, 0, 0)] * 2])
    same_in_value_and_gradient(encoder(words[None], links)[0], torch.stack(plain), encoder)


def test_equations_25_to_28():
    examples = stories(20)
    model = untrained("tegke", examples, **{"model.tied": False})
    batch = batch_of(model, examples[:1])
    item, encoding = batch.items[0], model.encode(batch, teacher=True)
    topics, nodes = (
        encoding.topics[0, : len(item.source)],
        encoding.nodes[0, : len(item.details["nodes"])],
    )
    assert len(nodes) > len(topics)
    sizes = [3 * model.width, topics.shape[1], nodes.shape[1]]
    (w_hh, w_x, w_g), (b_hh, b_x, b_g) = (p.split(sizes) for p in model.from_state.parameters())
    w_ih = torch.cat([model.from_word.weight, model.from_z2.weight, model.from_contexts.weight], 1)
    state, plain = encoding.first_state[0], 0
    assert_close(state[: topics.shape[1]], topics.mean(0))
    for previous, word in pairwise([START, *item.target.tolist()]):
        of_topics = (topics @ (w_x @ state + b_x).tanh()).softmax(0) @ topics
        of_graph = (nodes @ (w_g @ state + b_g).tanh()).softmax(0) @ nodes
        x = torch.cat([model.embedding[previous] * 24**0.5, encoding.z2[0], of_topics, of_graph])
        state = torch.gru_cell(x[None], state[None], w_ih, w_hh, model.from_word.bias, b_hh)[0]
        plain += (model.output.weight @ state + model.output_bias).log_softmax(0)[word]
    ours = model.score(encoding, batch.target[:, None]).log_probs.sum()
    same_in_value_and_gradient(ours, plain, model)


def plain_critic(critic, topics, distributions):
    """D of one unpadded essay, given as a distribution over the vocabulary at each step."""
    x = torch.cat([critic.embedding(topics), distributions @ critic.embedding.weight])
    features = []
    for filters, width in zip(critic.filters, critic.widths, strict=True):
        padded = torch.cat([x, x.new_zeros(width - 1, x.shape[1])])
        windows = [(filters.weight * padded[t : t + width].T).sum((1, 2)) for t in range(len(x))]
        features.append((torch.stack(windows) + filters.bias).relu().amax(0))
    return critic.output(torch.cat(features))[0]


def test_equation_29():
    torch.manual_seed(0)
    critic = Critic(CriticSettings(embedding=3, filters=4), 9).double()
    topics, essay = torch.tensor([[4, 5, 6], [7, 0, 0]]), torch.tensor([[4, 8, 5, 3], [6, 3, 0, 0]])
    soft, mix = torch.randn(2, 4, 9).double().softmax(2), torch.tensor([0.3, 0.8]).double()
    plain = 0
    for x, y, generated, alpha in zip(topics, essay, soft, mix, strict=True):
        x, generated, real = x[x != PAD], generated[y != PAD], torch.eye(9).double()[y[y != PAD]]
        mixed = (alpha * real + (1 - alpha) * generated).requires_grad_()
        (slope,) = torch.autograd.grad(plain_critic(critic, x, mixed), mixed, create_graph=True)
        distance = plain_critic(critic, x, generated) - plain_critic(critic, x, real)
        plain += (distance + 10 * (slope.norm() - 1) ** 2) / 2
    same_in_value_and_gradient(
        critic_loss(critic, topics, essay, soft, mix, 10).total, plain, critic
    )


def test_equation_30_follows_five_steps_of_the_critic():
    examples = stories(20)
    generator = untrained("tegke", examples)
    critic = Critic(CriticSettings(embedding=3, filters=4), generator.size).double()
    batch, stage = batch_of(generator, examples[:3]), load_recipe("tegke").stages["adversarial"]
    torch.manual_seed(1)
    updates = list(cycle_for(stage, Players(generator, critic, 9), examples)(batch))
    assert [network for network, _ in updates] == ["critic"] * 5 + ["generator"]
    torch.manual_seed(1)
    scored = generator.encode(batch, teacher=True), batch.target[:, None]
    scores, words = generator.score(*scored), generator.score(*scored, soft=True).soft_words
    plain = scores.losses["transfer"].mean()
    for item, soft, log_probs in zip(batch.items, words, scores.log_probs, strict=True):
        judged = plain_critic(critic, torch.from_numpy(item.source), soft[0, : len(item.target)])
        plain = plain + (-judged - 10 * log_probs.sum()) / 3
    same_in_value_and_gradient(updates[-1][1].total, plain, generator)


def test_the_paper_size_takes_a_step_in_each_stage(tmp_path):
    data = corpus_for("tegke", tmp_path / "rows.jsonl", stories(20))
    settings = {"stages.reconstruction.share": 1}
    model = prosefold.train(
        "tegke",
        data=data,
        out=tmp_path / "run",
        size="paper",
        steps=2,
        settings=settings,
        quiet=True,
    )
    steps = log_of(tmp_path / "run", "training")
    assert [(step["stage"], step["step"]) for step in steps] == [
        ("reconstruction", 1),
        ("adversarial", 1),
    ]
    assert {"loss", "transfer", "distance", "penalty"} <= steps[1].keys()
    assert (model.engine.generator.width, model.engine.generator.embedding.shape[1]) == (1024, 200)
