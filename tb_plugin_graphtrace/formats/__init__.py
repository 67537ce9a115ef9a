"""Proto descriptors and record framing, for reading and writing."""
