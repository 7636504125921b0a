"""Storing what `daicho import` sends: statements from other files, and the lines of an export."""
