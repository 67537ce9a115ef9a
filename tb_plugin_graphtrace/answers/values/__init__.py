"""What the tensors held, and which op made the first NaN."""
