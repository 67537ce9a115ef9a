"""Finds runs, pairs their traces with their graphs, caches the results and diagnoses what is missing."""
