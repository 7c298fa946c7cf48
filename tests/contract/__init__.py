"""What version 0.1.0 released, held through public entry points only. Additions pass; anything lost fails.

Everything in `stored/` and `released/` was written by that version, and is never regenerated.
"""
