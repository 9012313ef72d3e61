"""Models over time: the contract, then one module per family."""
