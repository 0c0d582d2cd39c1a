"""The generators, the critics and the layers that they share."""
