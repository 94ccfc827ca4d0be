"""The Python worker's side of docs/internals/worker-protocol.md.

To add a kind of processor, read component.py, then session.py for what a trigger can do, and records.py for records.
"""
