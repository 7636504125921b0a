"""Folds the ledger into the read models, and makes their vectors."""
