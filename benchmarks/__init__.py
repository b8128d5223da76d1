"""Speed and memory beside the peers. docs/performance.md gives the commands and the results."""
