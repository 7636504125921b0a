"""Text for the start of a prompt: the briefing, the profile and promoted memories."""
