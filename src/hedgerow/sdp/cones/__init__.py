"""The algebra of block-diagonal matrices, kept as flat arrays."""
