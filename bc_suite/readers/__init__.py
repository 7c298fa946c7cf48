"""Running things in a torch, from the outside in.

A `Reader` is what a job is given: the user's settings, and the torch that they choose, started on first use.
A `Torch` is one start of an interpreter that has imported torch, and computes nothing itself.
A `Worker` is a process forked from that, which answers requests and may be killed at any time.
A `Build` is only data: what that torch says of itself.
"""
