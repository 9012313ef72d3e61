"""Studies: a file that describes many runs, and a store that remembers them."""
