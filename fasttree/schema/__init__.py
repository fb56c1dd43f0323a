"""Typed columns and the target, and the conversion of any cells to them."""
