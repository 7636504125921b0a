"""The one way into the ledger."""
