"""The Avro schemas of the ledger, their pydantic models, the codec, and the types of the public interface."""
