"""The key store, and sealing and signing with its keys."""
