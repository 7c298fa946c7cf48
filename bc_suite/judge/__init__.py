"""From what a worker observed and what a golden expects, to findings and verdicts."""
