"""How a node behaves as its ledger grows. The text is synthetic, and the embedder a cheap stand-in."""
