"""From what a user gives as a call, in text, files or a folder of requests, to its values."""
