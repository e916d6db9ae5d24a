"""The `rageval` command."""
