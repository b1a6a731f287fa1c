"""Controllers that contain fires, and the methods that learn them."""
