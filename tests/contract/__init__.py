"""What each released commit promised, held through public entry points only. Additions pass; anything lost fails.

`released/COMMIT` lists what that commit added to the public surface, and `stored/COMMIT` has files that it wrote.
Neither is ever regenerated. Defaults that CHANGELOG.md says have changed are left out.
"""
