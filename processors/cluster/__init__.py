"""The work that nodes share out through Kafka."""
