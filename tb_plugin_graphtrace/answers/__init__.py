"""One module per question about a report. Of the frameworks, they know only `frameworks.base`."""
