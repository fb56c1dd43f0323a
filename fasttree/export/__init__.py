"""A fitted tree as text to read, or as code that runs elsewhere."""

from fasttree.export.prose import nested_dict, rules, text

__all__ = ["nested_dict", "rules", "text"]
