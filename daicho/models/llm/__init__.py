"""The client for language models, and what is asked of them."""
