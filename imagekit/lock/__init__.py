"""imagekit.lock: the exact versions and hashes that a spec stands for."""
