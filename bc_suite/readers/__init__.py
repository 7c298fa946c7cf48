"""Reading archives with a torch: installing releases, running workers, and what their answers and errors mean."""
