"""A case for every public operator, made from torch's sample databases and from its schemas."""
