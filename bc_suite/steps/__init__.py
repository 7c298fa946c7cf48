"""Steps that several jobs take with a reader."""
