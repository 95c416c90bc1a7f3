"""`run` and `exec`: starting a command in a new container, or in a running one."""
