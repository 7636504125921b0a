"""What replaces, moves or upgrades a generation's shards while it serves."""
