"""Runs a recorded iteration again on paper, to say what a change would gain.

A chain of data edges cannot say that: on one busy stream every kernel counts, and behind a slow input none does. So
`schedule` turns an iteration into events that each start a fixed time after the last of what they wait for, `supply`
says how fast batches can come, and `prediction` scales some events and reads off the new length.
"""
