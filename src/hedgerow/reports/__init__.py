"""Pictures of results, and the offline page that holds them."""
