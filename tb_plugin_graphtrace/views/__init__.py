"""A Report as payloads: for the routes, the command line, the Python API and the HTML export alike."""
