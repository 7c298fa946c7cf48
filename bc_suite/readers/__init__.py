"""Finding or installing a torch; starting, feeding and restarting workers."""
