"""The audit trail, and what else is read off the ledger's records."""
