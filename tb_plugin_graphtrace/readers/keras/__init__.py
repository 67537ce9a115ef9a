"""The configs of Keras models, as an event file holds them."""
