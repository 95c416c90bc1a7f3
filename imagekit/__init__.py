"""Render, build, verify and publish a container image for coding-agent CLIs."""

__version__ = "0.1.0"
