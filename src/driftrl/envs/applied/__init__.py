"""Control problems driven by a measured trace."""
