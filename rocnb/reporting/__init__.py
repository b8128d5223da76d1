"""Build reports: run notebooks with papermill, render them with nbconvert, publish the files."""
