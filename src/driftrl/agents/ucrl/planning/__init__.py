"""Extended value iteration and its inner maxima."""
