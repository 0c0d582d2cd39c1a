"""TEGKE's compositional graph encoder: equations 19 to 24."""

import torch
from torch import Tensor, nn

from prosefold.lab.layers.products import Linear, compute_dtype


class GraphLayer(nn.Module):
    def __init__(self, width: int, last: bool) -> None:
        super().__init__()
        self.node = Linear(3 * width, width, bias=False)  # W_in, W_out and W_loop, side by side
        self.relation = nn.Identity() if last else Linear(width, width, bias=False)


class GraphEncoder(nn.Module):
    def __init__(self, width: int, relations: int, layers: int) -> None:
        """`relations` counts the reversed ones too."""
        super().__init__()
        self.relations = nn.Parameter(torch.randn(max(relations, 1), width) / 2)
        self.layers = nn.ModuleList(GraphLayer(width, n == layers - 1) for n in range(layers))
        self.gate = Linear(2 * width, width, bias=False)

    def forward(self, words: Tensor, links: Tensor) -> Tensor:
        """`words` [batch, node, width] to the nodes' encodings, of the same shape.

        `links` [batch, link, 3] are from, relation and to, with relation 0 for padding. A layer is
        linear before its ReLU, so the neighbours are averaged first and multiplied once.
        """
        batch, size, _ = words.shape
        start, relation, end = links.unbind(2)
        real, relation = (relation > 0).to(words.dtype), (relation - 1).clamp(min=0)

        def tally(rows: Tensor, columns: Tensor, width: int) -> Tensor:
            counts = real.new_zeros(batch, size * width).scatter_add_(
                1, rows * width + columns, real
            )
            return counts.view(batch, size, width)

        arrivals, kinds = tally(end, start, size), len(self.relations)
        degree = (arrivals.sum(1) + arrivals.sum(2)).clamp(min=1)[..., None]
        incoming, outgoing, incoming_kinds, outgoing_kinds = (
            (counts / degree).to(compute_dtype(words))
            for counts in (
                arrivals,
                arrivals.mT,
                tally(end, relation, kinds),
                tally(start, relation, kinds),
            )
        )
        nodes, relations = words, self.relations
        for layer in self.layers:
            assert isinstance(layer, GraphLayer)
            received = incoming @ nodes + incoming_kinds @ relations  # φ = h_u + h_r
            sent = outgoing @ nodes - outgoing_kinds @ relations  # φ = h_u − h_r
            nodes = layer.node(torch.cat([received, sent, nodes], 2)).relu()
            relations = layer.relation(relations)
        gate = self.gate(torch.cat([nodes, words], 2)).sigmoid()
        return words + gate * (nodes - words)
