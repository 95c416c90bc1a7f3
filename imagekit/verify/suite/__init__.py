"""The image contract as testinfra checks. `imagekit verify` runs them."""
