"""imagekit's default image against the plain recipe. docs/performance.md has the method."""
