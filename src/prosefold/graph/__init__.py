"""Knowledge graphs: reading, storing and deriving them, and the subgraph around some topics."""
