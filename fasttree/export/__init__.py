"""A fitted tree as text to read, or as code that runs elsewhere."""

from fasttree.export.dot_code import dot
from fasttree.export.explanation import Explanation, explain
from fasttree.export.onnx_graph import onnx
from fasttree.export.prose import nested_dict, rules, text
from fasttree.export.python_code import python
from fasttree.export.sql_code import sql

__all__ = ["Explanation", "dot", "explain", "nested_dict", "onnx", "python", "rules", "sql", "text"]
