"""Clients of embedders, rerankers and LLMs."""
