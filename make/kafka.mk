.PHONY: kafka postgres faults bench-cluster compose-check

kafka: $(INSTALLED) ## Run a Kafka broker on 127.0.0.1:9092, with its data in .kafka/ (needs Java 17+ and Maven)
	$(BIN)/python -m dev.kafka

postgres: $(INSTALLED) ## Run a throwaway PostgreSQL server on loopback, and print its URL
	$(BIN)/python -m dev.postgres

faults: $(INSTALLED) ## Kill and pause three brokers, two nodes and PostgreSQL under load, and check the history
	$(BIN)/pytest -q -s -m faults tests/end_to_end/faults

bench-cluster: $(INSTALLED) ## Measure catching up, recall and write-to-visible latency on Kafka
	$(BIN)/python -m benchmarks.cluster

compose-check: $(INSTALLED) ## Validate docker-compose.yml, and run its commands and settings as plain processes
	$(BIN)/python -m dev.compose
