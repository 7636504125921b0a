"""Carries out erasures and retention."""
