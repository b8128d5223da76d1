"""Read tables from files. Each format yields a `Sheet`, which `table` then types."""
