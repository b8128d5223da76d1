"""Every number that rocnb reports. Nothing here reads a file or draws."""
