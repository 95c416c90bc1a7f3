"""Turns a spec and its pins into a folder that any engine can build. No engine, no network."""
