"""One stationary model, its exact solution and its diameter."""
