"""The log, the key store, sealing and the hash chain."""
