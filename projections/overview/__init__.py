"""Answers about a whole: the profile, the last conversation, a period and the open tasks."""
