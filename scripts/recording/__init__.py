"""The programs whose logs are committed, and what records them."""
