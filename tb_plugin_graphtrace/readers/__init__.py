"""One module per format: bytes or a seekable stream in, the model out."""
