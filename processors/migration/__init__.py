"""Migration in four stages, to another generation or from another system."""
