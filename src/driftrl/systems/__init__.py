"""Named readings, bins and labels; a System and its tables."""
