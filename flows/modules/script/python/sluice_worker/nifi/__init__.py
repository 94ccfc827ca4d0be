"""Runs processors that were written for NiFi 2's Python API, whose names are in the package `nifiapi`.

discovery.py finds them in users' files, and processor.py checks and triggers one. Where NiFi hands a processor a Java
object, it gets a stand-in with the same methods.
"""
