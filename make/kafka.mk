.PHONY: kafka postgres faults bench-cluster bench-sets compose-check

kafka: $(INSTALLED) ## Run a Kafka broker on 127.0.0.1:9092, with its data in .kafka/ (needs Java 17+ and Maven)
	$(BIN)/python -m dev.kafka

postgres: $(INSTALLED) ## Run a throwaway PostgreSQL server on loopback, and print its URL
	$(BIN)/python -m dev.postgres

faults: $(INSTALLED) ## Harm brokers, nodes, PostgreSQL and the network under load, as root; SEED=3 runs one batch
	$(BIN)/pytest -q -s -m faults tests/end_to_end/faults$(if $(SEED),/test_replica_sets.py -k 'seed-$(SEED)-')

bench-cluster: $(INSTALLED) ## Measure catching up, recall and write-to-visible latency on Kafka
	$(BIN)/python -m benchmarks.cluster

bench-sets: $(INSTALLED) ## Measure what each of four nodes in a replica set holds, and the cost of forwarding
	$(BIN)/python -m benchmarks.replica_set

compose-check: $(INSTALLED) ## Validate docker-compose.yml, and run its commands and settings as plain processes
	$(BIN)/python -m dev.compose
