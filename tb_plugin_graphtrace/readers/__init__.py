"""A folder per format, which turns its files into the model. `registry` lists them."""
