# The default spec. The lock beside it holds the shipped pins; `make shipped-lock` moves them.
version: 1
