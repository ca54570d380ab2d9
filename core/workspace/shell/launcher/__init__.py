"""The process that starts, confines and ends commands.

It is long-lived and has one thread and an empty environment, so it can fork cheaply and safely. It outlives a
killed Greenroom just long enough to end what is still running. It imports nothing else of Greenroom's.
"""
