"""Compiled CPU code, written with numba.

Nothing here checks bounds. Callers check every index before it gets this far.
"""
