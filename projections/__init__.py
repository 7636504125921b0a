"""The fold, the read models that it fills, and the queries on them."""
