"""Offers nothing to Python; its .pxd file is its contract."""
