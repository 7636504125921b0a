"""Import: `readers` parse files, `sender` sends their items in batches, and a node's `intake` stores them."""
