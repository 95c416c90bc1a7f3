"""What this host has, and what a container would make of it: programs and env files."""
