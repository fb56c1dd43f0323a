"""From the held-out rows to a score, its interval, and tests against other scores."""
