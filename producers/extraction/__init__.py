"""Turns a transcript into candidate memories, by rules or with a language model. Nothing here writes."""
