"""What the commands do, as plain functions that return findings and print nothing."""
