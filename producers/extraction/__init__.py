"""Turns a transcript into candidate memories, by rules or with a language model, and records them."""
