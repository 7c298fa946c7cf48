"""The only code that imports torch. It runs on Python 3.7+ with torch 1.0+, and imports nothing from bc_suite."""
