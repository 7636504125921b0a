"""The rules that find sensitive text by its wording, with no model."""
