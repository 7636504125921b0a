def cut_to(new, old):
    """`new` without the fields that `old` lacks, at any depth: a later version may add, but never change."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: cut_to(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [cut_to(*pair) for pair in zip(new, old, strict=True)]
    return new
