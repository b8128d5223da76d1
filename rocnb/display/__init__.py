"""Draw results, write numbers for readers, and show both in a notebook."""
