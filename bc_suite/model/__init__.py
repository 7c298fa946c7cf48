"""What an archive's code means, going by its saved data and by the schemas of the operators that it calls."""
