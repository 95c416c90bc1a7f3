"""The publish step. A release tag only ever moves to an image that passed `verify`."""
