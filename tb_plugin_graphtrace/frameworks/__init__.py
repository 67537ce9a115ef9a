"""What each runtime means by its names and ops. `base` is all that the join and the answers know of it."""
