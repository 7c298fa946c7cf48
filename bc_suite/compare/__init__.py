"""What was expected and what was seen, to findings. Pure: no process and no file."""
