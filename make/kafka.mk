.PHONY: kafka postgres

kafka: $(INSTALLED) ## Run a Kafka broker on 127.0.0.1:9092, with its data in .kafka/ (needs Java 17+ and Maven)
	$(BIN)/python -m dev.kafka

postgres: $(INSTALLED) ## Run a throwaway PostgreSQL server on loopback, and print its URL
	$(BIN)/python -m dev.postgres
