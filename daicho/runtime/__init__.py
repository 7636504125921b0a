"""The node, its server and its data directory."""
