"""What the public functions read from an AnnData, and write to it."""
