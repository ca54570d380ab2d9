"""The launcher: a helper process that starts, confines and ends a workspace's commands.

It has one thread and an empty environment, so it can safely fork a supervisor for each command. It outlives a
killed Greenroom just long enough to end what still runs and to put back changed hooks and settings.

It is started as the top-level package `launcher`, so its imports are relative and never reach the rest of
Greenroom.
"""
