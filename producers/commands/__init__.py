"""The commands, with one file for each group of verbs."""
