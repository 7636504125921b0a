"""The client's side of a coding task: the repository, the briefing, its files, and Claude Code's hooks."""
