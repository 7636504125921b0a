"""A shard's DuckDB file: its rows, and the statements that read and write them."""
