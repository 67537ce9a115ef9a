"""The programs that XLA compiled, as a profile holds them."""
