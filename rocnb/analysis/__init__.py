"""Join files to statistics: what a notebook or a command loads before it shows anything."""
