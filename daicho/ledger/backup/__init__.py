"""Backups, restores and copies of a ledger."""
