"""The tables, figures and sentences of each notebook. They show results and compute none."""
