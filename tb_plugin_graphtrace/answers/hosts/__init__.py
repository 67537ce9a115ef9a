"""The hosts of one job side by side. Each is summarised by itself, and only the summaries are compared."""
