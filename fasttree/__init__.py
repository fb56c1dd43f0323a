"""The fastest exact decision tree, inside an honest test harness."""
