"""Thin translations from agent frameworks onto a `daicho.Client`. Each module needs only its own framework."""
