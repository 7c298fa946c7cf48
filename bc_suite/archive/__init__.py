"""Bytes to `Archive` and back. Nothing in a file is ever executed here."""
